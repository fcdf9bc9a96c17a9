"""Means of square blocks of pixels. OpenCV vectorises them only for 2×2, and for few numbers of channels."""

import numpy as np

from bovw.jit import kernel


def binned(samples: np.ndarray, side: int) -> np.ndarray:
    """Bin (h, w, c) samples by a power of two, without part blocks. 16-bit integers stay so; else float32."""
    height, width, count = samples.shape
    native = samples.dtype.newbyteorder("=")
    rows = np.require(samples, np.float32 if native == np.float16 else native, ["C", "ALIGNED"])
    rounded = native in (np.uint16, np.int16)
    out = np.empty((height // side, width // side * count), native if rounded else np.float32)
    _bin(rows.reshape(height, -1), side, (0,) * count, rounded, out)
    return out.reshape(len(out), -1, count)


@kernel
def _bin(rows: np.ndarray, side: int, channels: tuple[int, ...], rounded: bool, out: np.ndarray) -> None:
    length, weight = out.shape[1] * side, np.float32(1 / side**2)
    first, second = np.empty(length, np.float32), np.empty(length, np.float32)
    for y in range(len(out)):
        upper, lower = rows[y * side], rows[y * side + 1]
        for i in range(length):
            first[i] = (np.float32(upper[i]) + np.float32(lower[i])) * weight
        for top in range(y * side + 2, (y + 1) * side, 2):
            upper, lower = rows[top], rows[top + 1]
            for i in range(length):
                first[i] += (np.float32(upper[i]) + np.float32(lower[i])) * weight
        sums, spare, means = first, second, out[y]
        while len(sums) > len(means):
            halved = spare[: len(sums) // 2]
            _add_neighbours(sums, channels, halved)
            sums, spare = halved, sums
        for i in range(len(means)):
            means[i] = np.rint(sums[i]) if rounded else sums[i]


@kernel
def _add_neighbours(row: np.ndarray, channels: tuple[int, ...], out: np.ndarray) -> None:
    """A tuple's length is compiled in, which lets the loop vectorise."""
    count = len(channels)
    for x in range(len(out) // count):
        for c in range(count):
            out[x * count + c] = row[2 * x * count + c] + row[(2 * x + 1) * count + c]
