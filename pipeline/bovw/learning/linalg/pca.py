"""Principal components, from the smaller of AᵀA and AAᵀ for the centred rows A.

Pearson, "On lines and planes of closest fit to systems of points in space", Philosophical Magazine, 1901.
Turk and Pentland, "Eigenfaces for recognition", Journal of Cognitive Neuroscience, 1991.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bovw.errors import InputError
from bovw.threads import blocks

# Squaring A leaves eigenvalues under this fraction of the largest to rounding. A combination of columns with
# less than this fraction of their own variance is taken to be constant.
_NOISE = 1e-10
# The same fraction for the SVD of A itself.
_SVD_NOISE = 1e-26
_BLOCK = 4096


@dataclass(frozen=True)
class Components:
    mean: np.ndarray
    #: Unit rows, by falling variance.
    axes: np.ndarray
    variances: np.ndarray
    total_variance: float
    #: Each column's variance, or 0 if it is constant but for rounding.
    spreads: np.ndarray

    def whitening(self, least: float = 0.0) -> np.ndarray:
        """The factor for each axis that gives it unit variance, or 0 if it has none above `least`."""
        lost, spreads = _SVD_NOISE * self.variances[0], self.spreads[self.spreads > least]
        if self.variances[-1] < lost and (spreads < lost).any():
            ratio = np.sqrt(spreads.max()) / np.sqrt(spreads.min())
            raise InputError(
                f"Cannot whiten columns whose sizes differ {ratio:.0e} times. Scale them to like sizes first."
            )
        own = self.axes**2 @ self.spreads
        # An axis among constant columns has only the variance of their rounding.
        varying = self.axes**2 @ (self.spreads > 0) > 0.5
        real = varying & (self.variances > np.maximum(_NOISE * own, max(lost, least)))
        return np.divide(1, np.sqrt(self.variances), out=np.zeros(len(real)), where=real)


def principal_components(rows: np.ndarray, count: int) -> Components:
    n, d = rows.shape
    if not 1 <= count <= min(n, d):
        raise InputError(f"Cannot take {count} components from n_samples={n} rows of n_features={d} values.")
    mean = rows.mean(axis=0, dtype=np.float64)
    if d <= n:
        scatter = np.zeros((d, d))
        for block in blocks(n, _BLOCK):
            centred = rows[block] - mean
            scatter += centred.T @ centred
        values, vectors = np.linalg.eigh(scatter)
        axes, squares = vectors[:, ::-1][:, :count].T, scatter.diagonal()
    else:
        centred = rows - mean
        values, vectors = np.linalg.eigh(centred @ centred.T)
        # Aᵀφ/√λ is a unit axis. The SVD's polar factor divides by √λ and stays orthonormal where λ is 0.
        left, _, right = np.linalg.svd(vectors[:, ::-1][:, :count].T @ centred, full_matrices=False)
        axes, squares = left @ right, np.einsum("ij,ij->j", centred, centred)
    values, degrees = values[::-1], max(n - 1, 1)
    # Centring takes one dimension from n rows, so the nth value is 0 anyway.
    if values[min(count, degrees) - 1] < _NOISE * values[0]:
        values, axes = _by_svd(rows, mean, count)
    # LAPACK's signs are arbitrary: make each axis's largest entry positive.
    axes = axes * np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]
    values[n - 1 :] = 0
    variances, spreads = np.maximum(values, 0) / degrees, squares / degrees
    spreads[np.ptp(rows, axis=0) <= 8 * np.finfo(np.result_type(rows, np.float32)).eps * np.abs(mean)] = 0
    return Components(mean, axes, variances[:count], float(variances.sum()), spreads)


def _by_svd(rows: np.ndarray, mean: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Slower, but small columns keep their digits beside a large one. A = QR, and R has A's axes."""
    triangle: Any = np.empty((0, len(mean)))
    for block in blocks(len(rows), _BLOCK):
        triangle = np.linalg.qr(np.vstack([triangle, rows[block] - mean]), mode="r")
    _, values, axes = np.linalg.svd(triangle, full_matrices=False)
    return values**2, axes[:count]
