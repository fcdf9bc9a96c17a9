"""One feature kind's way from descriptors to its part of the vector: project, append position, encode."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bovw.encoding.encoder import Encoder
from bovw.encoding.pooling import fractions, relative_frames
from bovw.encoding.reduction import Projection, Reduction
from bovw.encoding.vocabulary import Codebook, Vocabulary
from bovw.errors import InputError
from bovw.features.extractor import Features

#: x, y and scale.
FRAME_LENGTH = 3
# Five octaves of scale weigh as much as the image's width.
_OCTAVE = 0.2


class Described(NamedTuple):
    """An image's descriptors, with frames that do not depend on its size in pixels."""

    descriptors: np.ndarray
    #: (x, y) in 65,536ths of the width and height.
    places: np.ndarray
    #: σ as a share of the longest side.
    scales: np.ndarray

    @classmethod
    def of(cls, features: Features, size: tuple[int, ...]) -> "Described":
        return cls(features.descriptors, *relative_frames(features.xy, features.scale, size[0], size[1]))

    def packed(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return some rows as one array, as the cache and the sample hold them."""
        return np.column_stack([part[rows] for part in self]).astype(np.float32, copy=False)

    def sample(self, quota: int, seeds: list[int]) -> np.ndarray:
        """Return up to `quota` random rows, packed."""
        count = len(self.descriptors)
        return self.packed(np.random.default_rng(seeds).choice(count, min(quota, count), replace=False))

    @classmethod
    def unpack(cls, packed: np.ndarray) -> "Described":
        return cls(packed[:, :-FRAME_LENGTH], packed[:, -FRAME_LENGTH:-1].astype(np.uint16), packed[:, -1])


@dataclass(frozen=True)
class Channel:
    encoder: Encoder
    projection: Projection | None
    codebook: Codebook

    @property
    def words(self) -> int:
        return len(self.codebook.means)

    def block_lengths(self) -> list[int]:
        """The number of values that each grid takes up in the vector."""
        per_cell = self.words * self.encoder.values_a_word(self.codebook.means.shape[1])
        return (self.encoder.layout.prod(axis=1) * per_cell).tolist()

    def rows(self, described: Described) -> np.ndarray:
        return vocabulary_rows(described, self.projection, self.encoder.position)

    def code(self, described: Described) -> np.ndarray:
        return self.encoder.code(self.rows(described), described.places, self.codebook)

    def vector(self, code: np.ndarray) -> np.ndarray:
        return self.encoder.vector(code, self.words)


@dataclass(frozen=True)
class WholeImageChannel:
    """For an extractor whose one row is already the image's vector."""

    length: int

    def block_lengths(self) -> list[int]:
        return [self.length]

    def code(self, described: Described) -> np.ndarray:
        return described.descriptors.sum(axis=0, dtype=np.float32)

    def vector(self, code: np.ndarray) -> np.ndarray:
        return code


AnyChannel = Channel | WholeImageChannel


def fit_channel(
    sample: Described, reduction: Reduction, vocabulary: Vocabulary, encoder: Encoder, seed: int, workers: int
) -> tuple[Channel, dict[str, Any]]:
    """Return the channel, and how the training of its vocabulary went."""
    count, words = len(sample.descriptors), vocabulary.words
    remedy = "Lower vocabulary.size, or get more descriptors: more images, a smaller step, a larger min_size."
    if count < words:
        raise InputError(
            f"Cannot make {words} words from the {count} descriptors of the training images. {remedy}"
        )
    projection = reduction.fit(sample.descriptors)
    rows = vocabulary_rows(sample, projection, encoder.position)
    try:
        codebook, facts = vocabulary.fit(rows, np.random.default_rng(seed), workers)
    except InputError:
        distinct = len(np.unique(rows, axis=0))
        raise InputError(
            f"Cannot make {words} words from {distinct} distinct descriptors. {remedy}"
        ) from None
    return Channel(encoder, projection, codebook), {"words": words, "samples": count, **facts}


def vocabulary_rows(described: Described, projection: Projection | None, position: float) -> np.ndarray:
    """Return descriptors in the space where the words are."""
    spare = FRAME_LENGTH if position else 0
    if projection:
        rows = projection.apply(described.descriptors, spare)
    else:
        rows = np.pad(described.descriptors, ((0, 0), (0, spare))) if spare else described.descriptors
    if spare:
        rows[:, -FRAME_LENGTH:-1] = position * (fractions(described.places) - 0.5)
        rows[:, -1] = position * _OCTAVE * np.log2(np.maximum(described.scales, 1e-6))
    return rows
