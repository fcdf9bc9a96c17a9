"""A decoded picture to its descriptors: size, preprocess, extract."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from bovw.constraints import Constrained, Within
from bovw.encoding.channel import Described
from bovw.errors import InputError
from bovw.features.dense.grid import CELLS, GridExtractor
from bovw.features.extractor import Extractor, Features, Footprint
from bovw.imaging.reading.decoding import DEFAULT_MAX_SIZE, Picture
from bovw.imaging.reading.pixels import PixelSettings
from bovw.imaging.reading.sizes import Size, enlarged, shrunk
from bovw.imaging.stages import STAGE_BYTES
from bovw.plugins.plugin import Plugin

MAX_SIZE = 16_384
_PROBE = 96
# A picture with fewer pixels along it than a patch has cells holds no detail, however it is enlarged.
_LEAST_SIDE = CELLS


@dataclass(frozen=True)
class Sizes(Constrained):
    """How a file becomes the picture that is described: its size, its channels and its range of values."""

    #: Images shrink until their longest side is at most this, in pixels. Strips stay 32 pixels wide.
    max_size: Annotated[int, Within(1, MAX_SIZE)] = DEFAULT_MAX_SIZE
    #: Images are enlarged until their longest side is at least this, and strips until they are 32 wide.
    min_size: Annotated[int, Within(1, MAX_SIZE)] = 192
    #: The channels to use, in this order, numbered from 1. By default all.
    channels: tuple[int, ...] | None = None
    #: Of a stack: `max`, `mean`, `min`, `first`, `middle` or `last`. By default `max`, but `first` over time.
    projection: str | None = None
    #: Black and white in deep images: `[0,4095]`, or a pair for each channel. By default found in training.
    range: tuple[Any, ...] | None = None
    #: Whether a band that is tagged as alpha is `opacity` or a `channel`. By default as most images suggest.
    alpha: str | None = None
    #: `false` ignores embedded colour profiles.
    profiles: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        # As lists of numbers, which is how configs and model files give it back.
        if (bounds := self.pixels.range) is not None:
            object.__setattr__(self, "range", tuple(np.array(bounds).tolist()))

    @cached_property
    def pixels(self) -> PixelSettings:
        return PixelSettings(
            self.channels, self.projection, self.range, self.alpha, self.profiles is not False
        )

    @property
    def least(self) -> int:
        return min(self.min_size, self.max_size)

    def described(self, size: Size) -> Size:
        """The width and height at which a picture of this size is described."""
        return enlarged(shrunk(size, self.max_size), self.least)


@dataclass(frozen=True)
class Describer:
    sizes: Sizes
    preprocess: tuple[Any, ...]
    extractor: Extractor | Plugin
    #: The extractor's name in the recipe.
    feature: str = ""
    #: The channels that it takes for grey or for RGB, counted from 0. Empty if the images are grey or RGB.
    channels: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        if not self.channels:
            return self.feature
        first, last = self.channels[0] + 1, self.channels[-1] + 1
        return (
            f"{self.feature} (channel {first})"
            if first == last
            else f"{self.feature} (channels {first}–{last})"
        )

    def view(self, picture: Picture) -> Picture:
        """Return the grey or RGB picture that it describes."""
        pixels = picture.pixels
        if self.channels:
            pixels = pixels.take(self.channels if self.extractor.colour else self.channels[0], axis=2)
        return Picture(pixels, picture.width, picture.height)

    def __call__(self, picture: Picture) -> Described:
        if max(picture.size) < _LEAST_SIDE and not self.extractor.whole_image:
            none = np.empty((0, self.length), np.float32)
            return Described(none, np.empty((0, 2), np.uint16), np.empty(0, np.float32), max(picture.size))
        image = self.view(picture).array(self.extractor.colour, self.sizes.least)
        for stage in self.preprocess:
            apply = stage.image if isinstance(stage, Plugin) else stage
            if image.ndim == 2:
                image = apply(image)
            else:
                image = np.dstack([apply(np.ascontiguousarray(image[..., index])) for index in range(3)])
        features = self._extract(image)
        if isinstance(self.extractor, Plugin) and features.descriptors.shape[1] != self.length:
            lengths = f"{self.length} and of {features.descriptors.shape[1]}"
            raise InputError(
                f"The plug-in {self.extractor.name} gave descriptors of {lengths} values. Keep to one length."
            )
        return Described.of(features, image.shape)

    def footprint(self, size: Size) -> Footprint:
        """What a picture takes that is described at this size. A plug-in counts as a plain stage."""
        (width, height), pixel = size, 12 if self.extractor.colour else 4
        # The image as it was and as it will be, and for colour its planes in between.
        preparing = width * height * (3 * pixel + STAGE_BYTES if self.preprocess else 2 * pixel)
        for stage in self.preprocess:
            if not isinstance(stage, Plugin):
                width, height = stage.side_after(width), stage.side_after(height)
        extractor = Extractor() if isinstance(self.extractor, Plugin) else self.extractor
        rows, peak = extractor.footprint(height, width)
        return Footprint(rows, max(preparing, width * height * pixel + peak))

    @cached_property
    def length(self) -> int:
        """The number of values in a descriptor."""
        if isinstance(self.extractor, GridExtractor):
            return self.extractor.length
        noise = np.random.default_rng(0).random((_PROBE, _PROBE, 3), np.float32)
        return self._extract(noise if self.extractor.colour else noise.mean(axis=2)).descriptors.shape[1]

    def _extract(self, image: np.ndarray) -> Features:
        return self.extractor.features(image) if isinstance(self.extractor, Plugin) else self.extractor(image)
