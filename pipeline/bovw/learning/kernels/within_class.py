"""Within-class covariance normalisation, on a kernel matrix.

A one-vs-rest SVM sees only the images near its own margin. With few images a class, those cannot tell it
which directions are mere lighting or pose, though all the other classes show it. So vectors are first shrunk
where classes vary within themselves: k′(a, b) = λ aᵀ (S + λI)⁻¹ b, for the within-class scatter S.

With A = (K + λI)⁻¹, T = I − λA and the classes' indicators Z, Woodbury's identity gives

    K′ = λT + TZ (ZᵀAZ)⁻¹ ZᵀT

and a classifier on k′ is still a weighted sum of k over the training images.

Hatch and Stolcke, "Generalized linear kernels for one-versus-all classification: application to speaker
    recognition", ICASSP, 2006.
"""

import numpy as np


class WithinClassWhitening:
    """`kernel` is K′. The `ridge` is λ: the larger it is, the less changes."""

    def __init__(self, kernel: np.ndarray, labels: np.ndarray, ridge: float) -> None:
        from scipy.linalg import lapack

        diagonal = np.diag_indices(len(kernel))
        system = kernel.astype(np.float32)
        system[diagonal] += ridge
        factor, _ = lapack.spotrf(system.T, overwrite_a=True)
        half, _ = lapack.spotri(factor, overwrite_c=True)
        half *= ridge
        self._shrinking = half + half.T  # λA
        del system, factor, half
        self._shrinking[diagonal] /= 2

        classes = (labels[:, None] == np.unique(labels)).astype(np.float32)
        self._shrunk_classes = self._shrinking @ classes
        self._kept_classes = classes - self._shrunk_classes  # TZ
        between = np.linalg.inv(classes.T.astype(np.float64) @ self._shrunk_classes)
        self._restoring = (between @ self._kept_classes.T).astype(np.float32)
        self.kernel = self._kept_classes @ self._restoring
        self.kernel -= self._shrinking
        self.kernel[diagonal] += 1
        self.kernel *= ridge

    def on_original(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the coefficients on K that give the scores of these on K′."""
        own = coefficients.astype(np.float32)
        return (self._shrinking @ own + self._shrunk_classes @ (self._restoring @ own)).astype(np.float64)
