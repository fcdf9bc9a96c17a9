"""Telling the downloads and unpacked folders that bovw made from a user's files of the same names.

A seal is a hidden file beside them, with a digest of what bovw wrote. They are removed only while it fits.
"""

import hashlib
import os
from pathlib import Path

from bovw.files import atomic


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


def file_hash(path: Path, algorithm: str = "sha256") -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).digest()


def _digest(entry: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([entry, *entry.rglob("*")]):
        if path.name == ".DS_Store":  # The Finder leaves one wherever it has looked.
            continue
        digest.update(os.fsencode(path.relative_to(entry).as_posix()) + b"\0")
        if path.is_symlink():
            digest.update(b"link")
        elif path.is_file():
            digest.update(file_hash(path))
    return digest.hexdigest()
