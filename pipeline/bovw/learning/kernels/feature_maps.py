"""Feature maps Ψ with Ψ(a) · Ψ(b) ≈ k(a, b), which let a linear solver stand in for an additive kernel.

Such a kernel is √(ab) · K(ln b − ln a) for each value. With K(t) taken as
w₀ + w₁ cos(ωt), a value x becomes √(w₀x), √(w₁x) cos(ω ln x) and √(w₁x) sin(ω ln x). Zeros stay zeros.

Vedaldi and Zisserman, "Efficient additive kernels via explicit feature maps", TPAMI, 2012.
"""

from functools import cache

import numpy as np
from scipy.sparse import csr_array

from bovw.learning.linalg.matrices import Matrix

SIGNATURES = {"chi2": lambda t: 1 / np.cosh(t / 2), "intersection": lambda t: np.exp(-np.abs(t) / 2)}
TERMS = 3


def additive_feature_map(rows: Matrix, kind: str) -> csr_array:
    rows = csr_array(rows)
    constant, wave, frequency = _fitted_wave(kind)
    roots, phases = np.sqrt(rows.data), frequency * np.log(np.maximum(rows.data, 1e-30))
    values = np.column_stack([constant * roots, wave * roots * np.cos(phases), wave * roots * np.sin(phases)])
    columns = TERMS * rows.indices[:, None] + np.arange(TERMS, dtype=rows.indices.dtype)
    shape = rows.shape[0], TERMS * rows.shape[1]
    return csr_array((values.ravel(), columns.ravel(), TERMS * rows.indptr), shape=shape)


@cache
def _fitted_wave(kind: str) -> tuple[float, float, float]:
    """Return √w₀, √w₁ and ω that fit the signature best, weighing errors by √(ab) / max(a, b)."""
    t, frequencies = np.linspace(0, 6, 121), np.linspace(0.3, 1.5, 121)
    weights, target = np.exp(-t / 2), SIGNATURES[kind](t)
    fits = [
        np.linalg.lstsq(np.column_stack([weights, weights * np.cos(frequency * t)]), weights * target)
        for frequency in frequencies
    ]
    best = int(np.argmin([fit[1][0] for fit in fits]))
    constant, wave = np.sqrt(fits[best][0]).tolist()
    return constant, wave, float(frequencies[best])
