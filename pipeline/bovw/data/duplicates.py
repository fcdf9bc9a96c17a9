"""Finding duplicates: one picture, resized or recompressed.

A fingerprint is a thumbnail: 16×16 means of brightness and 4×4 means of two colour differences. Resizing
and recompression hardly move such means, while two photographs of one thing differ in them. Pictures whose
fingerprints agree are then compared in a close-up, where a scratch would show. All tolerances are in
grey levels out of 255.

Candidates come from the overlapping leaves of a spill tree (Liu et al., 2004).
"""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from bovw.data.components import first_rows
from bovw.imaging.reading.decoding import Picture
from bovw.jit import inlined, kernel
from bovw.threads import blocks

_SIDE = 16
_CELLS = _SIDE**2
_COLOUR_SIDE = 4
_NO_COLOUR = np.full(2 * _COLOUR_SIDE**2, 128, np.uint8)
FINGERPRINT_BYTES = _CELLS + len(_NO_COLOUR)

# The root mean square by which two thumbnails may differ. Compression disturbs the means of a small picture
# more, since each is of fewer pixels; resampling shifts the picture by a part of a pixel.
_ROUNDING_ERROR = 1.0
_COMPRESSION_ERROR_PER_SIDE = 50.0
_MAX_COMPRESSION_ERROR = 2.0
_RESAMPLING_SHIFT = 0.7
_MAX_ERROR = 5.0
# Pictures of a fine texture all have nearly flat thumbnails, so what little detail they have must agree.
_MAX_ERROR_PER_DETAIL = 0.35
# No single cell may be further off than this many times the allowed mean error.
_CELL_FACTOR = 5.0
_COLOUR_FACTOR = 4.0

_CLOSE_UP_SIDE = 128
# A pixel of a close-up may move by so many levels, and by such a share of the range around it.
_COMPRESSED_SPOT, _RESAMPLED_SPOT = (8, 0.4), (14, 0.9)

_BLOCK_ROWS = 256
_FREQUENCIES = 6
_OVERLAP_WIDTH = 40.0
_MAX_OVERLAP = 0.1
_ROUNDS = 8
# Under a fixed camera all pictures look alike, so each gives up after so many close-ups that differ.
_MOST_REFUTED = 3


def fingerprint(picture: Picture) -> np.ndarray:
    """Return 288 bytes that stand for a picture, whatever its size and format."""
    pixels = picture.pixels
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    means = _cell_means(rows, pixels.shape[1], 1.0 if pixels.dtype == np.uint8 else 255.0)
    if pixels.ndim == 2:
        return np.concatenate([means.ravel(), _NO_COLOUR])
    if not picture.is_rgb:  # Each third of the channels stands for a colour. Close-ups take them one by one.
        thirds = np.array_split(means if means.shape[2] > 2 else means[..., [0, 1, 1]], 3, axis=2)
        means = np.rint(np.dstack([third.mean(axis=2) for third in thirds])).astype(np.uint8)
    means = cv2.cvtColor(means, cv2.COLOR_RGB2YCrCb)
    colour = cv2.resize(means, (_COLOUR_SIDE, _COLOUR_SIDE), interpolation=cv2.INTER_AREA)
    return np.concatenate([means[..., 0].ravel(), colour[..., 1:].ravel()])


def close_up(picture: Picture) -> np.ndarray:
    """Return 8-bit grey means of at least 3×3 pixels, up to 128 per side."""
    grey = np.rint(picture.array() * 255).astype(np.uint8)
    return _area_means(grey, np.clip(np.array(grey.shape) // 3, 1, _CLOSE_UP_SIDE))


def has_spot(first: np.ndarray, second: np.ndarray) -> bool:
    """Say whether two close-ups differ anywhere by more than compression and resampling explain."""
    levels, share = _COMPRESSED_SPOT if first.shape == second.shape else _RESAMPLED_SPOT
    shape = np.minimum(first.shape, second.shape)
    first, second = _area_means(first, shape), _area_means(second, shape)
    square = np.ones((5, 5), np.uint8)
    ranges = np.minimum(*(cv2.morphologyEx(view, cv2.MORPH_GRADIENT, square) for view in (first, second)))
    return bool((cv2.absdiff(first, second) > levels + share * ranges).any())


def find_duplicates(
    fingerprints: np.ndarray, sizes: np.ndarray, confirm: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Find the rows that show the same picture.

    Parameters
    ----------
    fingerprints
        One row per picture.
    sizes
        (n, 2) width and height.
    confirm
        Takes (m, 2) rows whose fingerprints agree, and says for each pair whether a closer look does too.

    Returns
    -------
    duplicate_ids
        For each row, the lowest row that shows the same picture.
    mistakable
        For each row, whether its fingerprint agrees with that of another picture.
    """
    from scipy.cluster.hierarchy import DisjointSet  # Slow to load, and prediction imports this module.

    sets, refuted = DisjointSet(range(len(fingerprints))), np.zeros(len(fingerprints), np.intp)
    detail, coarse = _describe(fingerprints)
    for rows in _leaves(coarse, np.flatnonzero(detail > 0)):
        # Whole numbers this small keep float32 exact, so the result does not depend on the BLAS.
        cells = fingerprints[rows, :_CELLS].astype(np.float32) - 128
        products = cells @ cells.T
        distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
        reach = _CELLS * np.minimum(_MAX_ERROR, _MAX_ERROR_PER_DETAIL * detail[rows]) ** 2
        untried = distances <= np.minimum(reach, reach[:, None])
        # Each row tries its nearest outside its set: a thousand duplicates need no million comparisons.
        for _ in range(_ROUNDS):
            ids = np.array([sets[row] for row in rows.tolist()])
            untried &= ids != ids[:, None]
            seekers = np.flatnonzero(untried.any(axis=1) & (refuted[rows] < _MOST_REFUTED))
            if not len(seekers):
                break
            nearest = np.where(untried[seekers], distances[seekers], np.inf).argmin(axis=1)
            untried[seekers, nearest] = untried[nearest, seekers] = False
            pairs = rows[np.array([seekers, nearest])]
            alike = pairs.T[_same_picture(fingerprints[pairs], sizes[pairs], detail[pairs])]
            alike = np.unique(np.sort(alike, axis=1), axis=0)
            confirmed = confirm(alike)
            np.add.at(refuted, alike[~confirmed].ravel(), 1)
            for first, second in alike[confirmed].tolist():
                sets.merge(first, second)
    return first_rows(np.array([sets[row] for row in sets])), refuted > 0


def _area_means(grey: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return cv2.resize(grey, shape[::-1].tolist(), interpolation=cv2.INTER_AREA)


@kernel
def _cell_means(rows: np.ndarray, width: int, scale: float) -> np.ndarray:
    """Exact area means, many times as fast as OpenCV's area resizing. Channels alternate along a row."""
    height, channels = len(rows), rows.shape[1] // width
    means, band = np.empty((_SIDE, _SIDE, channels), np.uint8), np.empty(rows.shape[1], np.float32)
    for i in range(_SIDE):
        band[:] = 0
        for y in range(i * height // _SIDE, -(-(i + 1) * height // _SIDE)):
            row, weight = rows[y], _share(y, i, height)
            for x in range(len(band)):
                band[x] += weight * np.float32(row[x])
        for j in range(_SIDE):
            for channel in range(channels):
                total = np.float32(0)
                for x in range(j * width // _SIDE, -(-(j + 1) * width // _SIDE)):
                    total += _share(x, j, width) * band[x * channels + channel]
                means[i, j, channel] = min(total * scale + 0.5, 255)
    return means


@inlined
def _share(pixel: int, cell: int, length: int) -> np.float32:
    """How much of a cell a pixel covers, along an axis of this length."""
    covered = min((pixel + 1) * _SIDE, (cell + 1) * length) - max(pixel * _SIDE, cell * length)
    return np.float32(covered) / np.float32(length)


def _describe(fingerprints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each thumbnail's detail (the spread of its steps between cells) and lowest DCT coefficients."""
    waves = cv2.dct(np.eye(_SIDE, dtype=np.float32), flags=cv2.DCT_ROWS)[:, :_FREQUENCIES]
    basis = np.kron(waves, waves)
    detail = np.empty(len(fingerprints), np.float32)
    coarse = np.empty((len(fingerprints), _FREQUENCIES**2), np.float32)
    for block in blocks(len(fingerprints), _BLOCK_ROWS):
        cells = fingerprints[block, :_CELLS].astype(np.float32)
        grid = cells.reshape(-1, _SIDE, _SIDE)
        detail[block] = np.sqrt(sum(np.diff(grid, axis=axis).var(axis=(1, 2)) for axis in (1, 2)) / 2)
        coarse[block] = cells @ basis
    return detail, coarse


def _leaves(coarse: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Halve the rows along their widest coefficient until they are few enough to compare all with all.

    The halves overlap, so that a close pair is not parted. The cap on that bounds the work by n^1.36.
    """
    if len(rows) <= _BLOCK_ROWS:
        yield rows
        return
    values = coarse[rows, coarse[rows].var(axis=0).argmax()]
    order = np.argsort(values, kind="stable")
    middle = len(rows) // 2
    overlap = np.count_nonzero(values[order[middle:]] <= values[order[middle - 1]] + _OVERLAP_WIDTH)
    yield from _leaves(coarse, rows[order[: middle + min(int(overlap), int(_MAX_OVERLAP * len(rows)))]])
    yield from _leaves(coarse, rows[order[middle:]])


def _same_picture(fingerprints: np.ndarray, sizes: np.ndarray, detail: np.ndarray) -> np.ndarray:
    """Judge pairs. The first axis of each argument holds the two pictures."""
    side = sizes.min(axis=(0, 2))
    allowed = _ROUNDING_ERROR + np.minimum(_COMPRESSION_ERROR_PER_SIDE / side, _MAX_COMPRESSION_ERROR)
    resized = (sizes[0] != sizes[1]).any(axis=1)
    resampling = np.where(resized, _RESAMPLING_SHIFT * _SIDE / side * detail.min(axis=0), 0)
    allowed = np.minimum(allowed + resampling, _MAX_ERROR)
    difference = np.abs(fingerprints[0].astype(np.float32) - fingerprints[1])
    brightness, colour = difference[:, :_CELLS], difference[:, _CELLS:]
    return (
        (np.square(brightness).mean(axis=1) <= allowed**2)
        & (brightness.max(axis=1) <= _CELL_FACTOR * allowed)
        & (colour.max(axis=1) <= _COLOUR_FACTOR * allowed)
    )
