"""Unpacking a zip or tar once, into a folder named after its content.

Only plain files are ever written, so no member can lead a later one out of the folder.
"""

import errno
import hashlib
import lzma
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO

from bovw.data.unpacking.name_encodings import UTF8_FLAG
from bovw.data.unpacking.seals import file_hash, seal, seal_of
from bovw.errors import InputError
from bovw.files import partial_beside

MAX_UNPACKED_BYTES = 20 * 2**30
MAX_MEMBERS = 1_000_000
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")

# RuntimeError covers passwords and unknown compression; gzip and bz2 report damage as OSError.
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
    OverflowError,
    KeyError,
)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None = None
    copy_of: str | None = None  # A member with neither is a folder.


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) and os.path.isfile(path)  # noqa: PTH113


def unpack(archive: Path, unpack_dir: Path, encoding: str | None = None) -> Path:
    """Return the folder under `unpack_dir` that holds the archive's files, making it if it is not there.

    `encoding` is that of the names which are not marked as UTF-8.
    """
    key = content_key(archive)
    if encoding is not None:
        key = hashlib.sha256(f"{key} {encoding}".encode()).hexdigest()[: len(key)]
    folder = unpack_dir / key
    if is_made(folder):
        return folder
    try:
        with _members(archive, encoding) as members, atomic_folder(folder) as partial_folder:
            for member in _checked(archive, members):
                _extract(member, partial_folder)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"The names in {archive} are not in the encoding {encoding or 'that it declares'}. "
            "Set another dataset.name_encoding, or unpack it yourself and give the folder."
        ) from error
    except (OSError, *_DAMAGE) as error:
        if isinstance(error, OSError) and error.errno and not _is_the_archives_fault(error):
            raise
        cause = getattr(error, "strerror", None) or str(error).split(":\n")[0]
        raise InputError(
            f"Cannot unpack {archive}: it is damaged, locked or not a zip or tar ({cause}). "
            "Fetch it again, or unpack it yourself and give the folder."
        ) from error
    return folder


def content_key(*files: Path) -> str:
    """Return a short name that stands for the bytes of `files`."""
    return hashlib.sha256(b"".join(map(file_hash, files))).hexdigest()[:24]


def is_made(folder: Path) -> bool:
    """A folder that has no seal is made once more, to learn what it should hold. It stays as it is."""
    return folder.is_dir() and (seal_of(folder).exists() or not os.access(folder.parent, os.W_OK))


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `folder` once the block has succeeded. The first writer wins."""
    partial_folder = partial_beside(folder)
    partial_folder.mkdir(parents=True)
    try:
        yield partial_folder
        seal(folder, partial_folder)
        try:
            partial_folder.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    finally:
        shutil.rmtree(partial_folder, ignore_errors=True)


def _is_the_archives_fault(error: OSError) -> bool:
    """Tell names and offsets that make no sense from a full or read-only disk."""
    return error.errno in (errno.EINVAL, errno.ENAMETOOLONG, errno.EEXIST, errno.EISDIR, errno.ENOTDIR)


@contextmanager
def _members(archive: Path, encoding: str | None) -> Iterator[Iterator[_Member]]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK" and zipfile.is_zipfile(file)
    if is_zip:
        with zipfile.ZipFile(archive, metadata_encoding=encoding) as zipped:
            yield _zip_members(zipped, encoding)
    else:
        with tarfile.open(archive, encoding=encoding or tarfile.ENCODING) as tar:
            yield _tar_members(archive, tar)


def _zip_members(zipped: zipfile.ZipFile, encoding: str | None) -> Iterator[_Member]:
    unmarked = [info for info in zipped.infolist() if not info.flag_bits & UTF8_FLAG]
    names = {}
    if encoding is None:
        # macOS and Linux write UTF-8 without saying so. One name alone may pass for it by chance.
        with suppress(UnicodeError):
            names = {info: info.orig_filename.encode("cp437").decode() for info in unmarked}
    for info in zipped.infolist():
        name = names.get(info, info.filename)
        is_folder = name.endswith(("/", "\\"))
        yield _Member(name, info.file_size, None if is_folder else partial(zipped.open, info))


def _tar_members(archive: Path, tar: tarfile.TarFile) -> Iterator[_Member]:
    sizes: dict[str, int] = {}
    for info in tar:
        if info.isdir():
            yield _Member(info.name, 0)
        elif info.isfile():
            sizes[info.name] = max(info.size, sizes.get(info.name, 0))
            yield _Member(info.name, info.size, partial(tar.extractfile, info))
        elif info.islnk() and info.linkname in sizes:
            # Reading the first copy again would rewind the compressed stream for each link.
            yield _Member(info.name, sizes[info.linkname], copy_of=info.linkname)
        else:
            raise InputError(
                f"{archive} holds {info.name!r}, which is a link or a device. "
                "Pack the files themselves (tar --dereference), or unpack it and give the folder."
            )
    if tar.fileobj:
        tar.fileobj.read(2**20)  # The compressor checks its sum only on reaching the end.


def _checked(archive: Path, members: Iterator[_Member]) -> list[_Member]:
    """Check every name and the declared sizes, which neither reader exceeds, before anything is written."""
    checked: list[_Member] = []
    total = 0
    for member in members:
        parts = _parts(member.name)
        if ".." in parts or PureWindowsPath(member.name).anchor or any(Path(part).drive for part in parts):
            raise InputError(
                f"{archive} holds {member.name!r}, which would be written outside its folder. "
                "Pack it again with relative paths."
            )
        total += max(member.size, 0)
        if total > MAX_UNPACKED_BYTES or len(checked) >= MAX_MEMBERS:
            raise InputError(
                f"{archive} unpacks past the limit of {MAX_UNPACKED_BYTES >> 30} GB or {MAX_MEMBERS:,} "
                "files. If you trust it, unpack it yourself and give the folder."
            )
        checked.append(member)
    return checked


def _extract(member: _Member, folder: Path) -> None:
    path = folder.joinpath(*_parts(member.name))
    source = member.open() if member.open else None
    inner = path.parent if source or member.copy_of else path
    inner.mkdir(parents=True, exist_ok=True)
    if source:
        with source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
    elif member.copy_of:
        with suppress(shutil.SameFileError):  # tar links a file that is named twice to itself.
            shutil.copyfile(folder.joinpath(*_parts(member.copy_of)), path)


def _parts(name: str) -> list[str]:
    return name.replace("\\", "/").split("/")
