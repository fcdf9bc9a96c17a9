"""Arrays with a JSON header in one `.npz` file. The zip's checksums catch damage, and nothing is pickled."""

import json
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bovw.files import atomic

_HEADER = "header"


class DamagedBundle(Exception):
    pass


def save_bundle(path: Path, header: Any, arrays: Mapping[str, np.ndarray], *, guarded: bool = True) -> None:
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    # Given a name in place of a file, NumPy would add .npz to it.
    with atomic(path, guarded=guarded) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **{_HEADER: text, **arrays})


def load_bundle(
    path: Path, *, header_only: bool = False, max_bytes: float = math.inf
) -> tuple[Any, dict[str, np.ndarray]]:
    """Raise OSError if the file cannot be opened, and DamagedBundle if it is no whole bundle."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > max_bytes:
                    raise ValueError(f"it unpacks to more than {max_bytes / 2**30:.0f} GiB")
                names = [name.removesuffix(".npy") for name in archive.namelist()]
                if header_only:
                    names = [_HEADER]
                arrays = {name: _read(archive, name) for name in names}
            return json.loads(arrays.pop(_HEADER).tobytes()), arrays
        except Exception as error:  # A damaged zip or array header can raise anything.
            raise DamagedBundle(str(error)) from error


def _read(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # The checksum is tested only once a member has been read to its end.
        if member.read(1):
            raise ValueError(f"{name} is longer than its header says")
    return array
