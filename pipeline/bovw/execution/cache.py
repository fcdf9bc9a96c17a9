"""The stage cache: results on disk under a digest of everything that they depend on.

Every entry is one checksummed file, written atomically, and a missing or damaged one is computed again.
So processes share a cache without locks, and any of it may be deleted at any time.
The folder may hold the user's files as well, so nothing is removed on the strength of a likely name.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from bovw.bundles import DamagedBundle, load_bundle, save_bundle
from bovw.constraints import Constrained, Within
from bovw.data.unpacking.named import DOWNLOADS
from bovw.data.unpacking.seals import is_intact, seal_of
from bovw.files import is_partial, partial_beside
from bovw.locations import default_cache_dir

#: Facts that fit in JSON, and arrays.
Entry = tuple[Any, dict[str, np.ndarray]]

_ABANDONED_AFTER_SECONDS = 3600
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}\.npz")
# The digest of an archive, or that of a .npz file with the numbers of its image arrays.
_UNPACKED_NAME = re.compile(r"[0-9a-f]{24}(-\d+)*")
# A zip names its first member after 30 bytes. That of a bundle is its header.
_BUNDLE_START = re.compile(rb"PK\x03\x04.{26}header\.npy", re.DOTALL)


@dataclass(frozen=True)
class CacheSettings(Constrained):
    #: By default, the user's cache folder.
    dir: str | None = None
    #: After each run, the entries that were used longest ago are removed down to this size.
    max_gb: Annotated[float, Within(0)] = 10.0

    @property
    def max_bytes(self) -> float:
        return self.max_gb * 2**30

    @property
    def folder(self) -> Path:
        return Path(self.dir) if self.dir else default_cache_dir()

    @contextmanager
    def open(self, temporary: bool = False) -> Iterator["Cache"]:
        if not temporary:
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
        if self.dir is None and (temporary or not os.access(self.folder, os.W_OK)):
            with tempfile.TemporaryDirectory(prefix="bovw-") as folder:
                yield Cache(Path(folder))
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        cache = Cache(self.folder)
        yield cache
        cache.prune(self.max_bytes)


def key_of(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=lambda array: array.tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stages = folder / "stages"
        #: Downloads and unpacked archives.
        self.datasets = folder / "datasets"

    def get(self, stage: str, key: str) -> Entry | None:
        return _load(self.stages / stage / f"{key}.npz")

    def put(self, stage: str, key: str, entry: Entry) -> None:
        save_bundle(self.stages / stage / f"{key}.npz", *entry, guarded=False)

    def remember(self, stage: str, key: str, compute: Callable[[], Entry]) -> Entry:
        entry = self.get(stage, key)
        if entry is None:
            entry = compute()
            self.put(stage, key, entry)
        return entry

    def per_image(self, stage: str, key: str) -> "ImageStore":
        return ImageStore(self.stages / stage / key)

    def usage(self) -> dict[str, tuple[int, int]]:
        """Return the number of files and of bytes for each stage."""
        sizes = defaultdict(list)
        for path, status in self._files():
            sizes[path.relative_to(self.stages).parts[0]].append(status.st_size)
        for entry in self.dataset_entries():
            sizes["data sets"] += _file_sizes(entry)
        return {stage: (len(files), sum(files)) for stage, files in sorted(sizes.items())}

    def prune(self, max_bytes: float) -> int:
        """Remove what was used longest ago until `max_bytes` are left. Return the number of bytes freed."""
        files = sorted(self._files(), key=lambda file: file[1].st_mtime)
        excess, freed = sum(status.st_size for _, status in files) - max_bytes, 0
        for path, status in files:
            abandoned = time.time() - status.st_mtime > _ABANDONED_AFTER_SECONDS
            due = abandoned if is_partial(path) else freed < excess
            if due:
                with suppress(OSError):
                    path.unlink()
                    freed += status.st_size
        return freed

    def remove_datasets(self) -> int:
        """Remove the downloads and unpacked archives that are as bovw wrote them. Return the bytes freed."""
        freed = 0
        for entry in self.dataset_entries():
            if not (is_intact(entry) or self._is_spare(entry)):
                continue
            freed += sum(_file_sizes(entry))
            if entry.is_dir():
                # An unpacked folder is trusted by its name, so it must lose that before any file.
                shutil.rmtree(entry.rename(partial_beside(entry)))
            else:
                entry.unlink()
            seal_of(entry).unlink(missing_ok=True)
        return freed

    def dataset_entries(self) -> list[Path]:
        """Return what is named like a download or an unpacked archive, whoever made it."""
        unpacked = [
            path
            for folder in ("", *DOWNLOADS)
            for path in sorted((self.datasets / folder).glob("*"))
            if is_partial(path) or (_UNPACKED_NAME.fullmatch(path.name) and path.is_dir())
        ]
        downloads = [
            self.datasets / name / file.file_name for name, files in DOWNLOADS.items() for file in files
        ]
        return [*unpacked, *filter(Path.is_file, downloads)]

    def _is_spare(self, entry: Path) -> bool:
        """Unfinished work needs no seal. Nor does a folder in the default cache, which is bovw's alone."""
        if is_partial(entry):
            return True
        is_folder = entry.is_dir() and not entry.is_symlink()
        return is_folder and self.folder == default_cache_dir() and not seal_of(entry).exists()

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        for path in self.stages.rglob("*.npz"):
            with suppress(OSError):
                if path.parent != self.stages and _is_entry(path):
                    yield path, path.stat()


class ImageStore:
    """One array for each image, by the digest of its content. Each batch is a file, and so a checkpoint."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._homes: dict[str, Path] = {}
        for path in folder.glob("[0-9a-f]*.npz"):
            with suppress(OSError, DamagedBundle):
                self._homes |= dict.fromkeys(load_bundle(path, header_only=True)[0], path)

    def __contains__(self, digest: str) -> bool:
        return digest in self._homes

    def get(self, digests: Sequence[str]) -> dict[str, np.ndarray]:
        """Return the arrays of those images that are stored."""
        wanted = set(digests)
        found: dict[str, np.ndarray] = {}
        for path in {self._homes[digest] for digest in wanted if digest in self._homes}:
            if entry := _load(path):
                held, arrays = entry
                parts = np.split(arrays["values"], arrays["ends"][:-1])
                found |= {digest: part for digest, part in zip(held, parts, strict=True) if digest in wanted}
        return found

    def put(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Store arrays that differ only in their length."""
        if arrays:
            path, parts = self._folder / f"{key_of(list(arrays))}.npz", list(arrays.values())
            joined = {"values": np.concatenate(parts), "ends": np.cumsum(list(map(len, parts)))}
            save_bundle(path, list(arrays), joined, guarded=False)
            self._homes.update(dict.fromkeys(arrays, path))  # One atomic step, so threads need no lock.


def _is_entry(path: Path) -> bool:
    if is_partial(path):
        return True
    if not _ENTRY_NAME.fullmatch(path.name) or path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_BUNDLE_START.match(file.read(40)))


def _file_sizes(entry: Path) -> list[int]:
    return [path.stat().st_size for path in (entry, *entry.rglob("*")) if path.is_file()]


def _load(path: Path) -> Entry | None:
    try:
        entry = load_bundle(path)
    except (OSError, DamagedBundle):
        return None
    with suppress(OSError):
        os.utime(path)
    return entry
