"""Principal components, from the smaller of AᵀA and AAᵀ for the centred rows A."""

from dataclasses import dataclass

import numpy as np

from bovw.errors import InputError
from bovw.threads import blocks

# Squaring A leaves eigenvalues under this share of the largest to rounding; whitening must not amplify them.
_NOISE = 1e-10


@dataclass(frozen=True)
class Components:
    mean: np.ndarray
    #: Unit rows, by falling variance.
    axes: np.ndarray
    variances: np.ndarray
    total_variance: float

    def whitening(self) -> np.ndarray:
        """The factor for each axis that gives it unit variance, or 0 if it has none."""
        real = self.variances > _NOISE * self.variances[0]
        return np.divide(1, np.sqrt(self.variances), out=np.zeros(len(real)), where=real)


def principal_components(rows: np.ndarray, count: int) -> Components:
    n, d = rows.shape
    if not 1 <= count <= min(n, d):
        raise InputError(f"Cannot take {count} components from n_samples={n} rows of n_features={d} values.")
    mean = rows.mean(axis=0, dtype=np.float64)
    if d <= n:
        scatter = np.zeros((d, d))
        for block in blocks(n, 4096):
            centred = rows[block] - mean
            scatter += centred.T @ centred
        values, vectors = np.linalg.eigh(scatter)
        axes = vectors[:, ::-1][:, :count].T
    else:
        centred = rows - mean
        values, vectors = np.linalg.eigh(centred @ centred.T)
        # Aᵀφ/√λ is a unit axis. The SVD's polar factor divides by √λ and stays orthonormal where λ is 0.
        left, _, right = np.linalg.svd(vectors[:, ::-1][:, :count].T @ centred, full_matrices=False)
        axes = left @ right
    # LAPACK's signs are arbitrary: make each axis's largest entry positive.
    axes = axes * np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]
    variances = np.maximum(values[::-1], 0) / max(n - 1, 1)
    return Components(mean, axes, variances[:count], float(variances.sum()))
