"""A decoded picture, and its views: grey, RGB, or every channel."""

from dataclasses import dataclass

import cv2
import numpy as np

from bovw.imaging.reading.sizes import enlarged

_GREY_LEVELS, _ROWS_LOOKED_AT = 4, 24


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels as uint8, or float32 in [0, 1] for deep data; (h, w), or (h, w, c) with 2 to 16 channels.

    `width` and `height` are those of the upright original, before any shrinking.
    """

    pixels: np.ndarray
    width: int
    height: int
    #: Whether the first three channels, if there are so many, are red, green and blue.
    starts_with_rgb: bool = True
    #: The lowest and highest raw value of each channel, (c, 2), or None for 8-bit data and where no value
    #: is valid. No-data, NaN and infinity are left out.
    extent: np.ndarray | None = None
    #: What was done to a stack, to pages or to a doubtful band, in sentences that like files share.
    note: str = ""
    #: How a band that is tagged as alpha was read: "opacity", "channel", or None if there is none.
    alpha: str | None = None
    #: DICOM's patient ID.
    patient: str = ""

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of `pixels`."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def channels(self) -> int:
        return 1 if self.pixels.ndim == 2 else self.pixels.shape[2]

    @property
    def is_rgb(self) -> bool:
        return self.channels == 3 and self.starts_with_rgb

    @property
    def has_colour(self) -> bool:
        """Whether its channels differ by more than compression explains. Grey is often saved as RGB."""
        if not self.is_rgb:
            return self.channels > 1
        red, green, blue = cv2.split(self.pixels[:: -(-len(self.pixels) // _ROWS_LOOKED_AT)])
        spread = max(cv2.norm(red, green, cv2.NORM_INF), cv2.norm(blue, green, cv2.NORM_INF))
        return spread > _GREY_LEVELS / (1 if self.pixels.dtype == np.uint8 else 255)

    def array(self, colour: bool = False, min_size: int | None = None) -> np.ndarray:
        """Return new float32 pixels in [0, 1], grey or RGB, enlarged as `sizes.enlarged` says.

        Of channels that are not RGB, grey is the mean and colour is a composite.
        """
        if self.channels == 1:
            grey = self._floats(self.pixels, min_size)
            return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB) if colour else grey
        if colour and self.channels >= 3 and self.starts_with_rgb:
            return self._floats(self.pixels[..., :3], min_size)
        if self.is_rgb:
            return self._floats(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), min_size)
        weights = _hues(self.channels) if colour else np.full((self.channels, 1), 1 / self.channels)
        planes = self.planes() if self.pixels.dtype == np.uint8 else self.pixels
        return self._floats(cv2.transform(planes, weights.T), min_size)

    def planes(self, min_size: int | None = None) -> np.ndarray:
        """Return every channel as new float32 pixels in [0, 1], (h, w, c), enlarged like `array`."""
        return np.atleast_3d(self._floats(self.pixels, min_size))

    def _floats(self, pixels: np.ndarray, min_size: int | None) -> np.ndarray:
        image = np.divide(pixels, 255 if pixels.dtype == np.uint8 else 1, dtype=np.float32, order="C")
        if (size := enlarged(self.size, min_size)) != self.size:
            return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC).clip(0, 1)
        if pixels.dtype != np.uint8:  # Weights can round to a sum above 1.
            image.clip(0, 1, out=image)
        return image


def _hues(channels: int) -> np.ndarray:
    """Weights (c, 3) that spread the channels round the colour wheel from red, and mix them all to white."""
    sixths = 6 * np.arange(channels)[:, None] / channels
    colours = (np.abs((sixths - [0, 2, 4]) % 6 - 3) - 1).clip(0, 1)
    return colours / colours.sum(axis=0)
