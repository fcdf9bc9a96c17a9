"""The memory that one image takes on its way to its codes, and keeping the images under way within bounds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bovw.encoding.histogram import Histogram
from bovw.encoding.vocabulary import MixtureVocabulary
from bovw.errors import InputError
from bovw.imaging.reading.decoding import Picture
from bovw.imaging.reading.sizes import Size, enlarged
from bovw.model.recipe import Recipe
from bovw.plugins.plugin import Plugin
from bovw.specs import values_of

_GB = 2**30
#: Outside a run, which has its own budget, the images under way in a process share this.
SHARED_BYTES = 2 * _GB
# A word that may be a descriptor's: its place in the shortlist, its distance or density, and its weight.
_BYTES_PER_CANDIDATE = 48
# A diagonal mixture shortlists about this many components for a descriptor.
_CANDIDATES = 12
_WORD_MAP_BYTES = 6
# The settings of a feature kind that decide how much it takes, each with its cheapest value if it has one.
_REMEDIES = {
    "step": (None, "a larger step"),
    "scales": (None, "smaller scales"),
    "rotations": (1, "fewer rotations"),
    "sigmas": (None, "fewer sigmas"),
    "upsample": (False, "upsample=false"),
    "max_corners": (None, "a lower max_corners"),
}


class Need(NamedTuple):
    """What the costliest kind of features takes for an image that is described at `size`."""

    peak: int
    name: str
    size: Size
    remedy: str

    def __str__(self) -> str:
        width, height = self.size
        return f"The {self.name} features of one {width}×{height} image would take {self.peak / _GB:.1f} GB"


def image_need(recipe: Recipe, size: Size) -> Need:
    peak, name = max((_peak(recipe, own.name, size), own.feature) for own in recipe.describers.values())
    if recipe.bands.separate:  # The other channels wait while one is described.
        peak += 4 * recipe.bands.count * size[0] * size[1]
    extractor = recipe.features[name]
    remedy = f"Lower dataset.{'min_size' if max(size) == recipe.sizes.least else 'max_size'}"
    settings = {} if isinstance(extractor, Plugin) else values_of(extractor)
    if cheaper := [text for key, (least, text) in _REMEDIES.items() if settings.get(key, least) != least]:
        remedy += f", give features.{name} {' or '.join(cheaper)}"
    return Need(peak, name, size, remedy)


def held_bytes(recipe: Recipe, size: Size) -> int:
    """What an image keeps until its batch is stored: its word maps, and descriptors that are cached."""
    held = 0
    for describer in recipe.describers.values():
        per_row = _WORD_MAP_BYTES if type(recipe.encoding) is Histogram else 0
        if describer.extractor.costly:
            per_row += 4 * (describer.length + 3)
        held += describer.footprint(size).rows * per_row
    return 2 * held  # Storing joins them into a copy.


def _peak(recipe: Recipe, name: str, size: Size) -> int:
    describer = recipe.describers[name]
    rows, describing = describer.footprint(size)
    if describer.extractor.whole_image:
        return describing
    vocabulary, length = recipe.vocabulary, recipe.word_length(name)
    if not isinstance(vocabulary, MixtureVocabulary):
        assigning = _BYTES_PER_CANDIDATE * min(recipe.encoding.words_per_row(), vocabulary.words)
    elif vocabulary.covariance == "diag":
        assigning = _BYTES_PER_CANDIDATE * min(_CANDIDATES, vocabulary.words)
    else:  # A table of every density, and each row's offset from one mean at a time.
        assigning = _BYTES_PER_CANDIDATE * vocabulary.words + 24 * length
    # Each descriptor with its frame, its projection, and its cell in each grid.
    per_row = 4 * (describer.length + 8 + length + len(recipe.encoding.layout)) + assigning
    return max(describing, rows * per_row)


class _Room:
    """Lets threads in while what they take fits together. One that is alone always gets in."""

    def __init__(self) -> None:
        self._taken, self._changed = 0, threading.Condition()

    @contextmanager
    def taking(self, size: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._taken or self._taken + size <= SHARED_BYTES)
            self._taken += size
        try:
            yield
        finally:
            with self._changed:
                self._taken -= size
                self._changed.notify_all()


_ROOM = _Room()


@contextmanager
def room_for(recipe: Recipe, picture: Picture) -> Iterator[None]:
    """Wait until this picture may be described. Refuse it if the machine could never hold what it takes."""
    need = image_need(recipe, enlarged(picture.size, recipe.sizes.least))
    with _ROOM.taking(need.peak):
        if need.peak > SHARED_BYTES:
            try:
                np.empty(need.peak, np.uint8)  # It is never touched, so it only asks the system.
            except (MemoryError, ValueError):
                raise InputError(
                    f"{need}, which is more than this machine has. {need.remedy}, and train again."
                ) from None
        yield
