"""What a user can say about how a file's samples become a picture."""

from dataclasses import dataclass

import numpy as np

from bovw.errors import InputError, check_choice

MAX_CHANNELS = 16
#: Each with what a note calls it.
PROJECTIONS = {
    "max": "maximum",
    "mean": "mean",
    "min": "minimum",
    "first": "first plane",
    "middle": "middle plane",
    "last": "last plane",
}
ALPHA_READINGS = ("opacity", "channel")

Range = tuple[float, float]


@dataclass(frozen=True)
class PixelSettings:
    """Lists are taken too, and kept as tuples."""

    #: The channels to keep, in this order, numbered from 1. None keeps all.
    channels: tuple[int, ...] | None = None
    #: How a stack becomes one picture. None takes the maximum over depth, and the first of anything else.
    projection: str | None = None
    #: The raw values of black and white in data deeper than 8 bits: one pair, or one for each kept channel.
    #: None guesses them from each image.
    range: Range | tuple[Range, ...] | None = None
    #: Whether a band that is tagged as alpha is "opacity" or a "channel". None judges each image, and
    #: `Picture.alpha` tells the verdict, so that a data set can hold all its images to one.
    alpha: str | None = None
    #: Whether embedded colour profiles are applied. Models of format 1 were trained without.
    profiles: bool = True

    def __post_init__(self) -> None:
        if self.channels is not None:
            object.__setattr__(self, "channels", _checked_channels(self.channels))
        if self.projection is not None:
            check_choice("projection", self.projection, PROJECTIONS)
        if self.range is not None:
            object.__setattr__(self, "range", _checked_range(self.range))
        if self.alpha is not None:
            check_choice("alpha", self.alpha, ALPHA_READINGS)


def _checked_channels(given: object) -> tuple[int, ...]:
    numbers = np.atleast_1d(np.array(given, object))
    whole = all(isinstance(number, int | np.integer) and not isinstance(number, bool) for number in numbers)
    if not whole or not 1 <= len(numbers) <= MAX_CHANNELS or numbers.min() < 1:
        raise InputError(
            f"channels must list 1 to {MAX_CHANNELS} channels, numbered from 1, as in [3,2,1]; not {given}."
        )
    return tuple(map(int, numbers))


def _checked_range(given: object) -> Range | tuple[Range, ...]:
    try:
        pairs = np.array(given, float)
    except (TypeError, ValueError):
        pairs = np.empty(0)
    shaped = pairs.ndim in (1, 2) and pairs.shape[-1] == 2 and pairs.size > 0
    if not shaped or not np.isfinite(pairs).all() or (pairs[..., 0] >= pairs[..., 1]).any():
        raise InputError(
            "range must be the value of black and a greater one of white, as in [0,4095], "
            f"or a list of one such pair for each channel; not {given}."
        )
    checked = tuple((low, high) for low, high in pairs.reshape(-1, 2).tolist())
    return checked[0] if pairs.ndim == 1 else checked
