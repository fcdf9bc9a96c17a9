"""Between float32 and float16, with NumPy's results. NumPy converts one value at a time, and these vectorise.

Numba has no float16, so the kernels work on the bits: a sign, 5 of exponent with a bias of 15, and 10 of
fraction, against 8 with a bias of 127, and 23.
"""

import numpy as np

from bovw.jit import kernel

_DROPPED_BITS = 23 - 10
_REBIAS = (127 - 15) << 23
_SIGN, _SMALLEST_NORMAL, _INFINITY, _NAN = 0x8000, 0x0400, 0x7C00, 0x7E00
# Below the smallest normal number, the bits count steps of this size.
_STEP = 2.0**-24


def to_half(values: np.ndarray) -> np.ndarray:
    """Round a float32 vector to float16."""
    return _narrow(values, values.view(np.int32)).view(np.float16)


def from_half(halves: np.ndarray, factor: float) -> np.ndarray:
    """Return a float16 vector times `factor`, as float32."""
    return _widen(halves.view(np.uint16), np.float32(factor))


@kernel
def _narrow(values: np.ndarray, bits: np.ndarray) -> np.ndarray:
    halves = np.empty(len(values), np.uint16)
    for i in range(len(values)):
        size = bits[i] & 0x7FFFFFFF
        # Just under half a unit is added, and one more to an odd result, so that ties go to the even side.
        half = np.int32(size - _REBIAS + 0xFFF + (size >> _DROPPED_BITS & 1)) >> _DROPPED_BITS
        if size > 0x7F800000:
            half = np.int32(_NAN)
        elif size < _REBIAS + (_SMALLEST_NORMAL << _DROPPED_BITS):
            half = np.int32(np.rint(abs(values[i]) * np.float32(1 / _STEP)))
        else:
            half = min(half, np.int32(_INFINITY))
        halves[i] = half | (bits[i] >> 16 & _SIGN)
    return halves


@kernel
def _widen(halves: np.ndarray, factor: np.float32) -> np.ndarray:
    values = np.empty(len(halves), np.float32)
    for i in range(len(halves)):
        size = np.int32(halves[i] & 0x7FFF)
        rebias = _REBIAS if size < _INFINITY else 2 * _REBIAS
        value = np.int32((size << _DROPPED_BITS) + rebias).view(np.float32)
        if size < _SMALLEST_NORMAL:
            value = np.float32(size) * np.float32(_STEP)
        values[i] = value * (-factor if halves[i] & _SIGN else factor)
    return values
