"""Telling the downloads and unpacked folders that bovw made from a user's files of the same names.

A seal is a hidden file beside them, with a digest of what bovw wrote. They are removed only while it fits.
"""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from bovw.files import atomic, partial_beside


def make_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Return `folder`, which appears, whole and sealed, once `fill` has written it. The first writer wins."""
    # A folder that has no seal is made once more, to learn what it should hold. It stays as it is.
    if folder.is_dir() and (seal_of(folder).exists() or not os.access(folder.parent, os.W_OK)):
        return folder
    partial = partial_beside(folder)
    partial.mkdir(parents=True)
    try:
        fill(partial)
        seal(folder, partial)
        try:
            partial.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return folder


def content_key(*files: Path) -> str:
    """Return a short name that stands for the bytes of `files`."""
    return hashlib.sha256(b"".join(map(_file_hash, files))).hexdigest()[:24]


def seal_of(entry: Path) -> Path:
    return entry.with_name(f".{entry.name}.bovw")


def seal(entry: Path, content: Path) -> None:
    """Record that bovw makes `entry` with what the file or folder `content` holds."""
    with atomic(seal_of(entry), guarded=False) as partial:
        partial.write_bytes(_digest(content).encode())


def is_intact(entry: Path) -> bool:
    """Say whether `entry` holds what bovw wrote there, and nothing else."""
    try:
        return seal_of(entry).read_bytes() == _digest(entry).encode()
    except OSError:
        return False


def _file_hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _digest(entry: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([entry, *entry.rglob("*")]):
        if path.name == ".DS_Store":  # The Finder leaves one wherever it has looked.
            continue
        digest.update(os.fsencode(path.relative_to(entry).as_posix()) + b"\0")
        if path.is_symlink():
            digest.update(b"link")
        elif path.is_file():
            digest.update(_file_hash(path))
    return digest.hexdigest()
