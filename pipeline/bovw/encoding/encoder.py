"""What every encoding takes and gives."""

from dataclasses import dataclass, fields
from typing import Annotated, ClassVar

import numpy as np

from bovw.constraints import Constrained, Within
from bovw.encoding.pooling import parse_grids
from bovw.encoding.vocabulary import Codebook, Vocabulary

MAX_LEVELS = 6
# Settings that act on vectors, after the codes.
WEIGHTING_KEYS = ("blend", "tfidf", "norm")


@dataclass(frozen=True)
class Encoder(Constrained):
    """The base of the dataclasses that `encoding=` names.

    Encoding has two steps. `code` does the costly work, and its compact result is what the cache holds and
    a cluster sends back. `vector` expands a code to the full vector: cell by cell, word by word within a
    cell, and `values_per_word` float32 values for each.
    """

    #: Its vectors are dense and have negative values. If not, they are sparse counts.
    signed: ClassVar[bool] = True
    #: The kinds of vocabulary that it works with, the default first: `Centres` or a `Mixture` as codebook.
    vocabularies: ClassVar[tuple[str, ...]] = ("kmeans", "gmm")
    #: The defaults for `vocabulary.size`, `reduce.size` and `reduce.whiten`.
    default_words: ClassVar[int] = 256
    default_components: ClassVar[int] = 63
    default_whiten: ClassVar[bool] = True

    #: The pooling grids, as ROWSxCOLUMNS.
    grids: tuple[str, ...] = ("1x1", "3x1")
    #: If set, a spatial pyramid with this top level replaces `grids`: 2 is 1x1, 2x2 and 4x4.
    levels: Annotated[int | None, Within(0, MAX_LEVELS)] = None
    #: The weight with which x and y, from −½ to ½, are appended to each descriptor. 0 leaves them out.
    position: Annotated[float, Within(0, 1000)] = 0.0
    #: The weight with which the scale, in octaves, is appended. 0 leaves it out.
    scale: Annotated[float, Within(0, 1000)] = 0.2
    #: Choose each grid's and feature kind's share of the vector by cross-validation.
    blend: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_grids(self.grids)

    def check(self, vocabulary: Vocabulary) -> None:
        """Refuse settings of the vocabulary that it cannot work with."""

    @property
    def block_norm(self) -> str:
        """How each grid's part of the vector is normalised for the SVM and ridge."""
        return "l2" if self.signed else "l1"

    @property
    def block_kernel(self) -> str:
        """The kernel by which blocks are blended. Under that norm, it grows in proportion to a share."""
        return "intersection" if self.block_norm == "l1" else "linear"

    @property
    def appended(self) -> int:
        """The number of values that are appended to a descriptor."""
        return 2 * bool(self.position) + bool(self.scale)

    @property
    def layout(self) -> np.ndarray:
        """The (rows, columns) of each grid."""
        if self.levels is None:
            return parse_grids(self.grids)
        return parse_grids(tuple(f"{2**level}x{2**level}" for level in range(self.levels + 1)))

    @property
    def cell_count(self) -> int:
        return sum(rows * columns for rows, columns in self.layout.tolist())

    def grid_weights(self) -> np.ndarray:
        """Each grid's share of the similarity of two images."""
        return np.full(len(self.layout), 1 / len(self.layout))

    def values_per_word(self, descriptor_length: int) -> int:
        raise NotImplementedError

    def words_per_row(self) -> int:
        """Among how many k-means words a descriptor is shared."""
        return 1

    @classmethod
    def code_keys(cls) -> list[str]:
        """The settings that `code` depends on, which go into its cache key."""
        return [field.name for field in fields(cls) if field.name not in WEIGHTING_KEYS]

    def code(self, rows: np.ndarray, places: np.ndarray, codebook: Codebook) -> np.ndarray:
        """Return an array whose type and width are the same for every image. There may be no rows."""
        raise NotImplementedError

    def vector(self, code: np.ndarray, words: int) -> np.ndarray:
        raise NotImplementedError
