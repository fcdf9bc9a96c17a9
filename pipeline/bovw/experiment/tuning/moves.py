"""Where a search starts, and the changes to all kinds of features at once that it may try."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from bovw.errors import InputError
from bovw.experiment.tuning.candidates import GRID_KEYS, SIZE_KEYS, WORDS, Candidate, Frame
from bovw.model.describer import Sizes

# Larger photographs start at this side, and tiny pictures at that.
_PHOTO_SIDE, _TINY_SIDE = 320, 128
#: For a move that waits until no kind of features is left to try.
LAST = 1000


class Move(NamedTuple):
    name: str
    change: Callable[[Candidate, Frame], Candidate]
    #: It is not made if the user has set one of these.
    keys: tuple[str, ...]
    #: It comes before more kinds of features, if the time would then still allow so many of them.
    kinds: int
    #: It is tried only once that one has been kept.
    after: str | None = None


def _words(own: Candidate, frame: Frame) -> Candidate:
    return replace(own, words=2 * own.words)


def _plain_bag(own: Candidate, frame: Frame) -> Candidate:
    """Where a thing may lie anywhere and at any size, the vector is better spent on words than on cells."""
    return replace(own, words=4 * own.words, grids=("1x1",), position=False, scale=False)


def _resized(factor: float) -> Callable[[Candidate, Frame], Candidate]:
    def change(own: Candidate, frame: Frame) -> Candidate:
        side = own.side or min(max(frame.usual_side, Sizes.min_size), Sizes.max_size)
        return replace(own, side=round(side * factor))

    return change


def _encoded(encoding: str) -> Callable[[Candidate, Frame], Candidate]:
    return lambda own, _: replace(
        own, encoding=encoding, words=own.words * WORDS[encoding] // WORDS[own.encoding]
    )


MOVES = (
    Move("a plain bag", _plain_bag, (*GRID_KEYS, "vocabulary.size"), 4),
    Move("mirror images", lambda own, _: replace(own, mirror=True), ("features",), 6),
    Move("positions", lambda own, _: replace(own, position=True), ("encoding.position",), 8, "a plain bag"),
    Move("more words", _words, ("vocabulary.size",), 9),
    Move("four rotations", lambda own, _: replace(own, rotations=4), ("features",), 10),
    Move("larger images", _resized(1.5), SIZE_KEYS, 10),
    Move("a 4x4 grid", lambda own, _: replace(own, grids=(*own.grids, "4x4")), GRID_KEYS, 12),
    Move("still more words", _words, ("vocabulary.size",), 12, "more words"),
    Move("more components", lambda own, _: replace(own, components=61), ("reduce.size", "reduce.kind"), 16),
    Move("denser grids", lambda own, _: replace(own, density=1.5), ("features",), 16),
    Move("scales", lambda own, _: replace(own, scale=True), ("encoding.scale",), LAST, "a plain bag"),
    Move("no intra-normalisation", lambda own, _: replace(own, intra=False), ("encoding.intra",), LAST),
    Move("still denser grids", lambda own, _: replace(own, density=2.2), ("features",), LAST, "denser grids"),
    Move("smaller images", _resized(0.7), SIZE_KEYS, LAST),
    Move("still larger images", _resized(1.4), SIZE_KEYS, LAST, "larger images"),
    Move("eight rotations", lambda own, _: replace(own, rotations=8), ("features",), LAST, "four rotations"),
    Move("VLAD", _encoded("vlad"), ("encoding.kind",), LAST),
    Move("histograms", _encoded("histogram"), ("encoding.kind",), LAST),
)


def starts(frame: Frame, coloured: bool) -> Iterator[Candidate]:
    """Yield first candidates, each cheaper than the last."""
    kinds: tuple[str, ...] = ("dense_sift", "color_patches") if coloured else ("dense_sift",)
    if "features" in frame.held:
        kinds = tuple(frame.config.recipe.features)
    side = None
    if frame.usual_side > 1.25 * _PHOTO_SIDE or frame.usual_side <= _TINY_SIDE / 2:
        side = min(max(frame.usual_side, _TINY_SIDE), _PHOTO_SIDE)
    start = _in_usable_encoding(Candidate(kinds, side=side), frame)
    yield start
    if coloured and "features" not in frame.held:
        yield (start := start.only("dense_sift"))
    yield (start := replace(start, words=start.words // 2, grids=("1x1", "2x2")))
    yield (start := replace(start, side=min(side or Sizes.min_size, 160), components=29))
    yield (start := replace(start, side=96))
    yield replace(start, side=64, words=start.words // 2, grids=("1x1",))


def _in_usable_encoding(start: Candidate, frame: Frame) -> Candidate:
    """Fisher vectors, unless the user has chosen another encoding, or settings that need counts."""
    encoding = frame.config.plain()["encoding"]["kind"]
    if "encoding.kind" not in frame.held:
        with suppress(InputError):
            frame.config_of(start)
            encoding = start.encoding
    return replace(start, encoding=encoding, words=WORDS.get(encoding, start.words))
