"""From raw vectors to what the SVM and ridge see: TF-IDF, a norm for each block, and each block's share.

A block is one grid of one feature kind. Every grid counts all of an image's descriptors, so its L1 norm
divides by the image's total, not a cell's. The shares sum to 1, so the whole vector has unit norm too.

Sivic and Zisserman, "Video Google: a text retrieval approach to object matching in videos", ICCV, 2003.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from bovw.encoding.channel import AnyChannel, Channel
from bovw.encoding.encoder import Encoder
from bovw.encoding.histogram import NORMS, Histogram
from bovw.jit import kernel
from bovw.learning.linalg.matrices import Csr, Matrix, flat, presence, row_of, with_values

_L2, _SQRT = NORMS.index("l2"), NORMS.index("sqrt")


@dataclass(frozen=True)
class Weighting:
    #: Block b is columns edges[b] to edges[b + 1].
    edges: np.ndarray
    #: Each block's index into NORMS.
    norms: np.ndarray
    shares: np.ndarray
    #: A factor for each column, or empty.
    idf: np.ndarray

    def __call__(self, rows: Matrix) -> Matrix:
        return with_values(rows, _weigh(flat(rows), self.edges, self.norms, self.shares, self.idf))

    def of_blocks(self, blocks: np.ndarray) -> "Weighting":
        """Return the weighting of some consecutive blocks alone, each with a share of 1."""
        edges = self.edges[blocks[0] : blocks[-1] + 2]
        return Weighting(
            edges - edges[0], self.norms[blocks], np.ones(len(blocks)), self.idf[edges[0] : edges[-1]]
        )


def fit_weighting(encoder: Encoder, channels: Sequence[AnyChannel], training: Iterable[Matrix]) -> Weighting:
    """Give each feature kind an equal share. `training`, the raw vectors, is read only for TF-IDF."""
    lengths, norms, shares = [], [], []
    for channel in channels:
        local = isinstance(channel, Channel)
        lengths += channel.block_lengths()
        shares += list(encoder.grid_weights()) if local else [1.0]
        # Beside signed vectors, counts are given unit length by their square root.
        norm = _SQRT if encoder.signed and not local else NORMS.index(encoder.block_norm)
        norms += [norm] * len(channel.block_lengths())
    tfidf = isinstance(encoder, Histogram) and encoder.tfidf
    idf = _inverse_frequencies(channels, training) if tfidf else np.empty(0, np.float32)
    return Weighting(np.cumsum([0, *lengths]), np.array(norms), np.array(shares) / len(channels), idf)


def block_owners(channels: Sequence[AnyChannel]) -> np.ndarray:
    """Return the number of each block's channel."""
    return np.repeat(np.arange(len(channels)), [len(channel.block_lengths()) for channel in channels])


def block_groups(channels: Sequence[AnyChannel]) -> np.ndarray:
    """Return a row for each grid and for each feature kind, which marks its blocks. None marks them all."""
    blocks = [
        (kind, grid if isinstance(channel, Channel) else -1)
        for kind, channel in enumerate(channels)
        for grid in range(len(channel.block_lengths()))
    ]
    kinds, grids = np.array(blocks).T
    by_grid = grids == np.arange(grids.max() + 1)[:, None]
    by_kind = kinds == np.arange(len(channels))[:, None]
    groups = np.vstack([by_grid, by_kind])
    return groups[~groups.all(axis=1)]


def _inverse_frequencies(channels: Sequence[AnyChannel], training: Iterable[Matrix]) -> np.ndarray:
    """ln((1 + N) / (1 + nₖ)) + 1, where nₖ of the N images hold word k in any cell."""
    words: list[np.ndarray] = []
    for channel in channels:
        length, first = sum(channel.block_lengths()), words[-1].max() + 1 if words else 0
        words.append(first + np.arange(length) % (channel.words if isinstance(channel, Channel) else length))
    word_of = np.concatenate(words)
    gather = csr_array((np.ones(len(word_of), np.float32), word_of, np.arange(len(word_of) + 1)))
    images, frequencies = 0, np.zeros(gather.shape[1])
    for rows in training:
        images += rows.shape[0]
        frequencies += presence(rows @ gather).sum(axis=0)
    return (np.log((1 + images) / (1 + frequencies)) + 1)[word_of].astype(np.float32)


@kernel
def _weigh(
    rows: Csr, edges: np.ndarray, norms: np.ndarray, shares: np.ndarray, idf: np.ndarray
) -> np.ndarray:
    data, indices, ends = rows
    weighted = data.copy()
    for row in range(len(ends) - 1):
        values, columns = row_of((weighted, indices, ends), row)
        if len(idf):
            for j in range(len(values)):
                values[j] *= idf[columns[j]]
        end = 0
        for block in range(len(norms)):
            start = end
            while end < len(values) and columns[np.uintp(end)] < edges[block + 1]:
                end += 1
            _normalize(values[start:end], norms[block], shares[block])
    return weighted


@kernel
def _normalize(values: np.ndarray, norm: int, share: float) -> None:
    total = np.float64(0)
    for j in range(len(values)):
        value = np.float64(values[j])  # A plug-in's values may have squares beyond float32.
        total += value * value if norm == _L2 else value
    factor = share / total if total > 0 else 0.0
    scale = np.float32(np.sqrt(factor) if norm == _L2 else factor)
    for j in range(len(values)):
        values[j] = np.sqrt(values[j] * scale) if norm == _SQRT else values[j] * scale
