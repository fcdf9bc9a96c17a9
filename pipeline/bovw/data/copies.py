"""Finding resized and recompressed copies of one picture.

A fingerprint is a thumbnail: 16×16 means of brightness and 4×4 means of two colour differences. Resizing
and recompression hardly move such means, while two photographs of one thing differ in them.
"""

import cv2
import numpy as np

from bovw.data.clusters import Clusters
from bovw.imaging.reading import Picture

_SIDE = 16
_COLOUR_SIDE = 4
_CELLS = _SIDE**2
_NEUTRAL = np.full(2 * _COLOUR_SIDE**2, 128, np.uint8)
_LEAF_ROWS = 256
_MAX_OVERLAP = 0.1
_ROUNDS = 8
_MAX_ERROR = 2.0


def fingerprint(picture: Picture) -> np.ndarray:
    """Return 288 bytes that stand for the picture, whatever its size and format."""
    means = cv2.resize(picture.pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    if means.dtype != np.uint8:
        means = cv2.convertScaleAbs(means, alpha=255)
    if means.ndim == 2:
        return np.concatenate([means.ravel(), _NEUTRAL])
    means = cv2.cvtColor(means, cv2.COLOR_RGB2YCrCb)
    colour = cv2.resize(means, (_COLOUR_SIDE, _COLOUR_SIDE), interpolation=cv2.INTER_AREA)
    return np.concatenate([means[..., 0].ravel(), colour[..., 1:].ravel()])


def find_copies(fingerprints: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return a cluster id for each row: the lowest row that shows the same picture."""
    clusters = Clusters(len(fingerprints))
    brightness = fingerprints[:, :_CELLS].astype(np.float32)
    order = np.argsort(brightness.sum(axis=1))
    for shift in range(1, 16):
        first, second = order[:-shift], order[shift:]
        error = np.sqrt(np.square(brightness[first] - brightness[second]).mean(axis=1))
        same = error < np.minimum(1, 0.05 * brightness[first].std(axis=1))
        for pair in zip(first[same], second[same], strict=True):
            clusters.join(*pair)
    return clusters.ids(np.arange(len(fingerprints)))
