"""A decoded picture to its descriptors: size, preprocess, extract."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bovw.encoding.channel import Described
from bovw.errors import InputError, check_range
from bovw.features.extractor import Extractor, Features
from bovw.features.grid import GridExtractor
from bovw.imaging.reading import DEFAULT_MAX_SIZE, Picture
from bovw.model.plugins import Plugin

MAX_SIZE = 16_384
_PROBE = 96


@dataclass(frozen=True)
class Sizes:
    """Images shrink, or are enlarged, until their longest side lies between these."""

    #: Images shrink until their longest side is at most this, in pixels.
    max_size: int = DEFAULT_MAX_SIZE
    #: Images are enlarged until their longest side is at least this.
    min_size: int = 192

    def __post_init__(self) -> None:
        check_range("max_size", self.max_size, 1, MAX_SIZE)
        check_range("min_size", self.min_size, 1, MAX_SIZE)

    @property
    def least(self) -> int:
        return min(self.min_size, self.max_size)


@dataclass(frozen=True)
class Describer:
    sizes: Sizes
    preprocess: tuple[Any, ...]
    extractor: Extractor | Plugin

    def __call__(self, picture: Picture) -> Described:
        image = picture.array(self.extractor.colour, self.sizes.least)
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

    @cached_property
    def length(self) -> int:
        """The number of values in a descriptor."""
        if isinstance(self.extractor, GridExtractor):
            return self.extractor.length
        noise = np.random.default_rng(0).random((_PROBE, _PROBE, 3), np.float32)
        return self._extract(noise if self.extractor.colour else noise.mean(axis=2)).descriptors.shape[1]

    def _extract(self, image: np.ndarray) -> Features:
        return self.extractor.features(image) if isinstance(self.extractor, Plugin) else self.extractor(image)
