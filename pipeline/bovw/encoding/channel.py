"""One feature kind's way from descriptors to its part of the vector: project, append position, encode."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bovw.encoding.encoder import Encoder
from bovw.encoding.pooling import append_frames, places_of
from bovw.encoding.reduction import Projection, Reduction
from bovw.encoding.vocabulary import Codebook, Vocabulary
from bovw.errors import InputError
from bovw.features.extractor import Features

# x, y and σ.
_FRAME_LENGTH = 3


class Described(NamedTuple):
    """An image's descriptors, with where they lie and how large they are."""

    descriptors: np.ndarray
    #: (x, y) in 65,536ths of the width and height.
    places: np.ndarray
    #: σ in pixels. As a fraction of the image, a grid's σ would tell the classifier the file's dimensions.
    scales: np.ndarray
    #: The described image's longest side in pixels, which packing drops.
    side: int = 0

    @classmethod
    def of(cls, features: Features, size: tuple[int, ...]) -> "Described":
        places = places_of(features.xy, size[0], size[1])
        return cls(features.descriptors, places, features.scale, max(size[:2]))

    def packed(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return some rows as one array, as the cache and the sample hold them."""
        parts = self.descriptors[rows], self.places[rows], self.scales[rows]
        return np.column_stack(parts).astype(np.float32, copy=False)

    def sample(self, quota: int, seeds: list[int]) -> np.ndarray:
        """Return up to `quota` random rows, packed."""
        count = len(self.descriptors)
        return self.packed(np.random.default_rng(seeds).choice(count, min(quota, count), replace=False))

    def dithered(self, size: float, least: int, seed: int) -> "Described":
        """Return at least so many distinct rows: if need be, each value gets noise that spans `size`."""
        rng = np.random.default_rng(seed)
        distinct = len(np.unique(self.descriptors @ rng.random(self.descriptors.shape[1])))
        # Preprocessing may leave values that differ by far less than a grey level.
        if distinct >= least and np.ptp(self.descriptors) > size:
            return self
        count, packed = max(len(self.descriptors), least), self.packed()
        rows = self.unpack(np.resize(packed, (count, packed.shape[1])))
        noise = rng.random(rows.descriptors.shape, np.float32) - np.float32(0.5)
        return rows._replace(descriptors=rows.descriptors + np.float32(size) * noise)

    @classmethod
    def unpack(cls, packed: np.ndarray) -> "Described":
        return cls(packed[:, :-_FRAME_LENGTH], packed[:, -_FRAME_LENGTH:-1].astype(np.uint16), packed[:, -1])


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
        per_cell = self.words * self.encoder.values_per_word(self.codebook.means.shape[1])
        return (self.encoder.layout.prod(axis=1) * per_cell).tolist()

    def rows(self, described: Described) -> np.ndarray:
        return vocabulary_rows(described, self.projection, self.encoder)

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
    rows = vocabulary_rows(sample, projection, encoder)
    try:
        codebook, facts = vocabulary.fit(rows, np.random.default_rng(seed), workers)
    except InputError:
        distinct = len(np.unique(rows, axis=0))
        raise InputError(
            f"Cannot make {words} words from {distinct} distinct descriptors. {remedy}"
        ) from None
    return Channel(encoder, projection, codebook), {"words": words, "samples": count, **facts}


def vocabulary_rows(described: Described, projection: Projection | None, encoder: Encoder) -> np.ndarray:
    """Return descriptors in the space where the words are."""
    spare = encoder.appended
    if projection:
        rows = projection.apply(described.descriptors, spare)
    else:
        rows = np.pad(described.descriptors, ((0, 0), (0, spare))) if spare else described.descriptors
    if spare:
        append_frames(rows, described.places, described.scales, float(encoder.position), float(encoder.scale))
    return rows
