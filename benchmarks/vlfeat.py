"""VLFeat's dense SIFT, Fisher vector and VLAD through ctypes. VLFEAT_LIB names the shared library."""

import ctypes
import os
from ctypes import POINTER, c_double, c_float, c_int, c_size_t, c_void_p
from functools import cache

import numpy as np

_FLOAT, _FISHER_IMPROVED, _VLAD_BY_WORD = 1, 3, 1


class _Filter(ctypes.Structure):
    """The start of VlDsiftFilter. Its accessors are inline functions, which the library does not export."""

    _fields_ = (
        ("sizes_steps_bounds_and_geometry", c_int * 13),
        ("flat_window", c_int),
        ("window_size", c_double),
        ("frame_count", c_int),
        ("descriptor_size", c_int),
        ("frames", POINTER(c_double)),
        ("descriptors", POINTER(c_float)),
    )


@cache
def _library() -> ctypes.CDLL:
    if "VLFEAT_LIB" not in os.environ:
        raise SystemExit("Set VLFEAT_LIB to conda-forge's libvl.so. See docs/benchmarks.md.")
    library = ctypes.CDLL(os.environ["VLFEAT_LIB"])
    library.vl_dsift_new_basic.restype = POINTER(_Filter)
    return library


def _address(array: np.ndarray) -> c_void_p:
    assert array.dtype == np.float32 and array.flags.c_contiguous
    return c_void_p(array.ctypes.data)


def one_thread() -> None:
    _library().vl_set_num_threads(c_size_t(1))


def dense_sift(image: np.ndarray, step: int, bin_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (x, y) and the descriptors of the fast, flat-window variant."""
    library = _library()
    handle = library.vl_dsift_new_basic(image.shape[1], image.shape[0], step, bin_size)
    handle[0].flat_window = 1
    library.vl_dsift_process(handle, _address(image))
    done = handle[0]
    xy = np.ctypeslib.as_array(done.frames, (done.frame_count, 4))[:, :2].copy()
    descriptors = np.ctypeslib.as_array(done.descriptors, (done.frame_count, done.descriptor_size)).copy()
    library.vl_dsift_delete(handle)
    return xy, descriptors


def fisher(rows: np.ndarray, means: np.ndarray, variances: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """All the u parts, then all the v parts."""
    vector = np.empty(2 * means.size, np.float32)
    words, length = map(c_size_t, means.shape)
    model = _address(means), length, words, _address(variances), _address(priors)
    _library().vl_fisher_encode(
        _address(vector), _FLOAT, *model, _address(rows), c_size_t(len(rows)), _FISHER_IMPROVED
    )
    return vector


def vlad(rows: np.ndarray, means: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    vector, shares = np.empty(means.size, np.float32), np.zeros((len(rows), len(means)), np.float32)
    shares[np.arange(len(rows)), nearest] = 1
    words, length = map(c_size_t, means.shape)
    data = _address(rows), c_size_t(len(rows)), _address(shares)
    _library().vl_vlad_encode(_address(vector), _FLOAT, _address(means), length, words, *data, _VLAD_BY_WORD)
    return vector
