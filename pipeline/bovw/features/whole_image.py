"""The `Features` of an extractor that describes a whole image at once."""

import numpy as np

from bovw.features.extractor import Features


def one_row(counts: np.ndarray, shape: tuple[int, ...]) -> Features:
    """Place `counts` at the centre of an image of this shape, with a descriptor's reach over all of it."""
    height, width = shape[:2]
    frame = np.array([[(width - 1) / 2, (height - 1) / 2, max(height, width) / 12, 0]], np.float32)
    return Features(counts.astype(np.float32).reshape(1, -1), frame[:, :2], frame[:, 2], frame[:, 3])
