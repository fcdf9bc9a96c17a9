"""The visual words that add most to each class's score, with the patches that they stand for."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from bovw.encoding.channel import AnyChannel, Channel, Described
from bovw.encoding.histogram import Histogram
from bovw.encoding.pooling import fractions
from bovw.imaging.reading.decoding import Picture, UnreadableImage
from bovw.model.bands import Bands
from bovw.model.describer import Describer
from bovw.model.evidence import column_evidence, without_support
from bovw.model.model import Model
from bovw.results.stored import EXAMPLES

_CLASSES, _WORDS, _PATCHES = 15, 3, 6
_CANDIDATES = 12
_SIDE, _GAP = 56, 2
# A stretched patch is blank if its standard deviation is under this many grey levels.
_MOST_GAIN, _BLANK = 3, 12
# Large photos and slow extractors get fewer images, so that the report stays quick.
_SECONDS, _FEWEST_IMAGES = 0.5, 4
# A descriptor is four cells wide, and a cell 3σ.
_SIGMAS = 12


class Word(NamedTuple):
    name: str
    patches: Image.Image


class _Assigned(NamedTuple):
    """Each descriptor's nearest word, the squared distance to it, and its frame."""

    words: np.ndarray
    distances: np.ndarray
    places: np.ndarray
    scales: np.ndarray


class _Example(NamedTuple):
    picture: Picture
    codes: list[np.ndarray]
    assigned: dict[str, _Assigned]


def telling_words(model: Model, paths: Sequence[Path]) -> dict[str, list[Word]]:
    """Return words for the classes that the model sees most often in these images."""
    channels = model.chain.channels
    if not any(isinstance(channel, Channel) for channel in channels.values()):
        return {}
    examples = list(_examples(model, paths[:EXAMPLES]))
    if not examples:
        return {}
    rows = model.chain.weighted(model.chain.vectors(example.codes for example in examples))
    answers = model.scorer(rows).argmax(axis=1)
    labels = sorted(label for label, _ in Counter(answers.tolist()).most_common(_CLASSES))
    scorer, found = without_support(model.scorer, labels), {}
    for index, label in enumerate(labels):
        own = np.flatnonzero(answers == label).tolist()
        evidence = np.sum([column_evidence(scorer, rows[row : row + 1], index) for row in own], axis=0)
        groups = [examples[row] for row in own], [one for row, one in enumerate(examples) if row not in own]
        shown = _shown(model, _strongest(channels, evidence), groups)
        found[model.classes[label]] = list(islice(shown, _WORDS))
    return {label: words for label, words in found.items() if words}


def thumbnail(picture: Picture) -> Image.Image:
    pixels = picture.array(colour=True) if Bands.of(picture).separate else picture.pixels
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else (pixels * 255).round().astype(np.uint8))


def _examples(model: Model, paths: Iterable[Path]) -> Iterator[_Example]:
    deadline = time.perf_counter() + _SECONDS
    for count, path in enumerate(paths):
        if count >= _FEWEST_IMAGES and time.perf_counter() > deadline:
            return
        try:
            example = _Example(model.chain.recipe.read(path), [], {})
        except UnreadableImage:
            continue
        for name, channel in model.chain.channels.items():
            described = model.chain.recipe.describers[name](example.picture)
            example.codes.append(channel.code(described))
            if isinstance(channel, Channel):
                example.assigned[name] = _assign(channel, described, example.codes[-1])
        yield example


def _assign(channel: Channel, described: Described, code: np.ndarray) -> _Assigned:
    rows = channel.rows(described)
    words = code[:, 2] if type(channel.encoder) is Histogram else channel.codebook.nearest(rows)
    gaps = rows - channel.codebook.means[words]
    distances = np.einsum("ij,ij->i", gaps, gaps)
    return _Assigned(words, distances, described.places, described.scales / described.side)


def _strongest(channels: dict[str, AnyChannel], evidence: np.ndarray) -> list[tuple[str, int]]:
    """Add up each word's columns over all cells, and return the feature kind and number of the top words."""
    totals, start = [], 0
    for name, channel in channels.items():
        end = start + sum(channel.block_lengths())
        if isinstance(channel, Channel):
            sums = evidence[start:end].reshape(channel.encoder.cell_count, channel.words, -1).sum(axis=(0, 2))
            totals += [(sums[word], name, word) for word in np.argsort(-sums)[:_CANDIDATES].tolist()]
        start = end
    return [(name, word) for total, name, word in sorted(totals, reverse=True)[:_CANDIDATES] if total > 0]


def _shown(
    model: Model, words: Iterable[tuple[str, int]], groups: Sequence[Sequence[_Example]]
) -> Iterator[Word]:
    """Pass over grey words for blank background, which can weigh much and show nothing."""
    describers = model.chain.recipe.describers
    for name, word in words:
        patches = _patches(describers[name], word, *groups)
        if not describers[name].extractor.colour:
            patches = list(map(_stretched, patches))
            if 2 * sum(np.asarray(patch).std() < _BLANK for patch in patches) > len(patches):
                continue
        if patches:
            yield Word(f"{name if len(describers) > 1 else 'word'} {word}", _strip(patches))


def _patches(describer: Describer, word: int, *groups: Sequence[_Example]) -> list[Image.Image]:
    """Cut the patch nearest to the word from each image, and keep the nearest of the earliest groups."""
    found = []
    for group in groups:
        nearest = []
        for example in group:
            words, distances, places, scales = example.assigned[describer.name]
            if len(rows := np.flatnonzero(words == word)):
                row = rows[distances[rows].argmin()]
                nearest.append((distances[row], example.picture, places[row], scales[row]))
        found += sorted(nearest, key=lambda patch: patch[0])
    return [_cut(describer.view(picture), place, scale) for _, picture, place, scale in found[:_PATCHES]]


def _cut(picture: Picture, place: np.ndarray, scale: float) -> Image.Image:
    size = np.array(picture.pixels.shape[1::-1])
    side = int(min(max(round(_SIGMAS * scale * size.max()), 4), size.min()))
    left, top = np.clip((fractions(place) * size - side / 2).round(), 0, size - side).astype(int)
    patch = Picture(picture.pixels[top : top + side, left : left + side], side, side)
    return thumbnail(patch).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)


def _stretched(patch: Image.Image) -> Image.Image:
    """Grey descriptors take no notice of contrast, so their patches get more, short of showing the noise."""
    pixels = np.asarray(patch.convert("L"), np.float32)
    span = float(np.ptp(pixels))
    gain = min(255 / max(span, 1), _MOST_GAIN)
    lowest = min(pixels.min(), 255 - gain * span)
    return Image.fromarray((lowest + gain * (pixels - pixels.min())).round().astype(np.uint8))


def _strip(patches: Sequence[Image.Image]) -> Image.Image:
    strip = Image.new("RGB", (_PATCHES * (_SIDE + _GAP) - _GAP, _SIDE), "white")
    for index, patch in enumerate(patches):
        strip.paste(patch, (index * (_SIDE + _GAP), 0))
    return strip
