"""The IDX files of MNIST and its kin: two zero bytes, a type, a rank, big-endian sizes, then the values."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from bovw.errors import InputError

MAX_IDX_BYTES = 2**28
_UNSIGNED_BYTES = 8


def read_idx(path: Path, rank: int) -> np.ndarray:
    """Read an array of unsigned bytes with `rank` axes, gzipped if the name ends in .gz."""

    def refusal(cause: str) -> InputError:
        return InputError(f"Cannot read the IDX file {path}: {cause}. Download it again.")

    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            if file.read(4) != bytes([0, 0, _UNSIGNED_BYTES, rank]):
                raise refusal(f"it does not start as an array of bytes with {rank} axes does")
            shape = struct.unpack(f">{rank}I", file.read(4 * rank))
            size = math.prod(shape)
            if not 0 < size <= MAX_IDX_BYTES:
                raise refusal(f"its shape {shape} is empty or over the limit of {MAX_IDX_BYTES >> 20} MB")
            values = file.read(size + 1)
    except (OSError, EOFError, zlib.error, struct.error) as error:
        raise refusal(str(error)) from error
    if len(values) != size:
        raise refusal(f"its length does not fit its shape {shape}")
    return np.frombuffer(values, np.uint8).reshape(shape)
