"""What a run says of its images' channels, stacks and range of values."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from bovw.data.audit import ImageFacts
from bovw.errors import InputError
from bovw.model.describer import Sizes
from bovw.model.recipe import Recipe

# An image that has less of the range than this, a few 8-bit levels, shows next to nothing.
_LEAST_SHARE = 1 / 48


def reading_notes(facts: Sequence[ImageFacts], sizes: Sizes) -> Iterator[str]:
    """Say what decoding did, and what a range does that is known before any training."""
    for note, count in sorted(Counter(own.note for own in facts if own.note).items()):
        yield note if count == len(facts) else f"For {count:,} of the {len(facts):,} images: {note}"
    yield from _range_notes(facts, sizes, "")


def training_notes(given: Sizes, recipe: Recipe, facts: Sequence[ImageFacts]) -> Iterator[str]:
    """Say what a recipe has taken from its training images."""
    if recipe.bands.separate:
        yield f"The images have {recipe.bands}, which are all described. dataset.channels picks some."
    if given.range is None:
        yield from _range_notes(facts, recipe.sizes, ", as found in training. dataset.range sets others")


def _range_notes(facts: Sequence[ImageFacts], sizes: Sizes, origin: str) -> Iterator[str]:
    deep = [own.extent for own in facts if own.extent is not None]
    if not deep or sizes.range is None:
        return
    bounds = np.reshape(sizes.range, (-1, 2))
    if any(len(bounds) not in (1, len(extent)) for extent in deep):
        counts = " or ".join(map(str, sorted({len(extent) for extent in deep})))
        raise InputError(
            f"dataset.range has {len(bounds)} pairs, and the images' channels number {counts}. "
            "Give one pair, or one for each channel."
        )
    pairs = [f"{low:g} and {high:g}" for low, high in bounds.tolist()]
    values = pairs[0] if len(set(pairs)) == 1 else f"{', '.join(pairs)}, channel by channel"
    subject = "every image" if len(deep) == len(facts) else f"the {len(deep):,} images of more than 8 bits"
    yield f"In {subject}, black and white are {values}{origin}."
    if blank := sum(_is_lost(extent, bounds) for extent in deep):
        yield (
            f"In that range, {blank:,} of the images are all but plain black or white. "
            "If they are in other units than the rest, convert them."
        )


def _is_lost(extent: np.ndarray, bounds: np.ndarray) -> bool:
    shown = ((extent - bounds[:, :1]) / np.diff(bounds)).clip(0, 1)
    return bool(np.diff(extent).any() and np.diff(shown).max() < _LEAST_SHARE)
