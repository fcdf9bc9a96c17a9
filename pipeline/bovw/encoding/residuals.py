"""What VLAD and Fisher vectors share: sums of residuals, normalised cell by cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from bovw.constraints import Within
from bovw.encoding.encoder import Encoder
from bovw.encoding.half_precision import from_half, to_half
from bovw.encoding.pooling import cells_of, refinement
from bovw.encoding.vocabulary import Codebook
from bovw.errors import InputError, check_range
from bovw.features.extractor import Features
from bovw.jit import kernel
from bovw.learning.clustering.mixture import Assignments
from bovw.learning.clustering.moments import moments
from bovw.learning.inputs import finite_array

# Cells have unit length, so their values are small. Scaled up, they keep all of float16's eleven bits.
_STORED_SCALE = 1024


@dataclass(frozen=True)
class ResidualEncoder(Encoder):
    """Its code is the vector in float16, which halves the cache and moves a cosine by under 1e-6."""

    #: Each value v becomes sign(v) · |v|^power before the L2 normalisations.
    power: Annotated[float, Within(0, 1, above=True)] = 0.5
    #: Give each word's values unit length before the cell's.
    intra: bool = True

    def residuals(self, rows: np.ndarray, places: np.ndarray, codebook: Codebook) -> np.ndarray:
        """Return the unnormalised values as (cells, words, values per word)."""
        raise NotImplementedError

    def pooled_moments(
        self, rows: np.ndarray, places: np.ndarray, assignments: Assignments, means: np.ndarray, orders: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `moments` for every cell. If it is less work, add them up from one grid that refines all."""
        if self._refinement is None:
            return moments(rows, assignments, means, orders, cells_of(places, self.layout), self.cell_count)
        finest, members = self._refinement
        mass, sums = moments(rows, assignments, means, orders, cells_of(places, finest), members.shape[1])
        return members @ mass, np.tensordot(members, sums, 1)

    @cached_property
    def _refinement(self) -> tuple[np.ndarray, np.ndarray] | None:
        return refinement(self.layout)

    def code(self, rows: np.ndarray, places: np.ndarray, codebook: Codebook) -> np.ndarray:
        values = self.residuals(rows, places, codebook)
        return to_half(normalized(values, self.power, self.intra, _STORED_SCALE))

    def vector(self, code: np.ndarray, words: int) -> np.ndarray:
        return from_half(code, 1 / _STORED_SCALE)


def descriptor_rows(descriptors: ArrayLike | Features, length: int) -> np.ndarray:
    """Check what a caller wants encoded. There may be no rows."""
    if isinstance(descriptors, Features):
        descriptors = descriptors.descriptors
    rows = finite_array("descriptors", descriptors)
    if rows.shape != (0,) and rows.shape[1:] != (length,):
        raise InputError(
            f"descriptors must have the shape (n, {length}), to suit the vocabulary, not {rows.shape}."
        )
    return rows.reshape(-1, length)


def normalized(values: np.ndarray, power: float, intra: bool, length: float | None) -> np.ndarray:
    """Flatten (cells, words, values per word), which it may overwrite, after the power and the norms.

    With `intra` each word gets unit length. Then each cell gets `length`, unless that is None.
    """
    check_range("power", power, 0, 1, above=True)
    if power not in (0.5, 1):
        values = np.copysign(np.abs(values) ** np.float32(power), values)
    _normalize(values, power == 0.5, intra, length)
    return values.ravel()


@kernel
def _normalize(values: np.ndarray, root: bool, intra: bool, length: float | None) -> None:
    for cell in range(len(values)):
        cell_squares = np.float32(0)
        for index in range(values.shape[1]):
            word, squares = values[cell, index], np.float32(0)
            for j in range(len(word)):
                word[j] = np.copysign(np.sqrt(abs(word[j])), word[j]) if root else word[j]
                squares += word[j] * word[j]
            if intra and squares > 1e-30:
                word *= np.float32(1) / np.sqrt(squares)
                squares = np.float32(1)
            cell_squares += squares
        if length is not None:
            flat = values[cell].reshape(-1)
            factor = np.float32(length / np.sqrt(cell_squares) if cell_squares > 1e-30 else 0)
            for j in range(len(flat)):
                flat[j] *= factor
