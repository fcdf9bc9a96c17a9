"""What every feature extractor takes and gives."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bovw.constraints import Constrained


@dataclass(frozen=True)
class Features:
    """An image's local descriptors and where they lie, as float32 arrays with one row each.

    ``len(features)`` is their number n, which may be 0.

    Parameters
    ----------
    descriptors : ndarray of shape (n, d)
        For SIFT, d is 128, and value 32 · row + 8 · column + direction counts one of 8 directions in one of
        4×4 cells.
    xy : ndarray of shape (n, 2)
        (x, y) in the image's pixels, with pixel centres on integers.
    scale : ndarray of shape (n,)
        The keypoint's σ in pixels. A SIFT cell is 3σ wide.
    angle : ndarray of shape (n,)
        Radians from the x axis towards the y axis, which points down.

    Examples
    --------
    >>> import numpy as np
    >>> import bovw
    >>> found = bovw.dense_sift(np.eye(17))
    >>> len(found), found.descriptors.shape
    (4, (4, 128))
    >>> found.xy.tolist()
    [[6.0, 6.0], [10.0, 6.0], [6.0, 10.0], [10.0, 10.0]]
    """

    descriptors: np.ndarray
    xy: np.ndarray
    scale: np.ndarray
    angle: np.ndarray

    def __len__(self) -> int:
        return len(self.descriptors)


def one_row(counts: np.ndarray, shape: tuple[int, ...]) -> Features:
    """Describe a whole image of this shape by `counts`, placed at its centre and reaching over all of it."""
    height, width = shape[:2]
    frame = np.array([[(width - 1) / 2, (height - 1) / 2, max(height, width) / 12, 0]], np.float32)
    return Features(counts.astype(np.float32).reshape(1, -1), frame[:, :2], frame[:, 2], frame[:, 3])


class Footprint(NamedTuple):
    """About the most that describing one image takes, whatever it shows."""

    rows: int
    #: The bytes in use at the peak, with the descriptors but without the image.
    peak: int


class Extractor(Constrained):
    """The base of the frozen dataclasses that `features=` names. Their fields are their config keys."""

    #: It takes (height, width, 3) RGB images, not grey ones. Either is float32 in [0, 1].
    colour: ClassVar[bool] = False
    #: Plain images give it few distinct descriptors, so its vocabulary's sample may get this much noise.
    dither: ClassVar[float] = 0.0
    #: It gives one row of counts (none negative) for the whole image, which needs no vocabulary.
    whole_image: ClassVar[bool] = False
    #: Its descriptors are few and slow to compute, so they are worth caching.
    costly: ClassVar[bool] = False

    def __call__(self, image: np.ndarray) -> Features:
        """Describe an image. With nothing to describe, `descriptors` has no rows but its usual width."""
        raise NotImplementedError

    def footprint(self, height: int, width: int) -> Footprint:
        """Say what an image of this size takes. By default, a few copies of it and sparse descriptors."""
        pixels = height * width
        return Footprint(1 if self.whole_image else pixels // 64, 48 * pixels)
