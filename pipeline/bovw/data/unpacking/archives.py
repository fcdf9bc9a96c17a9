"""Unpacking a zip or tar once, into a folder named after its content.

Only plain files are ever written, so no member can lead a later one out of the folder.
"""

import errno
import hashlib
import os
import re
import shutil
import tarfile
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath

from bovw.data.layout import Ambiguous, composed, setting, some
from bovw.data.unpacking.seals import content_key, make_once
from bovw.errors import InputError

MAX_UNPACKED_BYTES = 20 * 2**30
MAX_MEMBERS = 1_000_000
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
# Names and offsets that make no sense, unlike a full or read-only disk.
_ARCHIVE_FAULTS = (errno.EINVAL, errno.ENAMETOOLONG, errno.EEXIST, errno.EISDIR, errno.ENOTDIR)
_UTF8_FLAG = 0x800
_CODE_PAGES = {
    "gbk": "simplified Chinese",
    "cp950": "traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp866": "Cyrillic",
    "cp852": "Central European",
    "cp850": "Western European",
    "cp1252": "Western European",
}


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) and os.path.isfile(path)  # noqa: PTH113


def unpack(archive: Path, unpack_dir: Path, encoding: str | None = None) -> Path:
    """Return the folder under `unpack_dir` that holds the archive's files, making it if it is not there.

    `encoding` is that of the names which are not marked as UTF-8.
    """
    key = content_key(archive)
    if encoding is not None:
        key = hashlib.sha256(f"{key} {encoding}".encode()).hexdigest()[: len(key)]
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK" and zipfile.is_zipfile(file)
    try:
        return make_once(unpack_dir / key, partial(_unzip if is_zip else _untar, archive, encoding))
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"The names in {archive} are not in the encoding {encoding or 'that it declares'}. "
            "Set another dataset.name_encoding, or unpack it yourself and give the folder."
        ) from error
    except Exception as error:  # The readers and each compressor raise their own kinds.
        if isinstance(error, OSError) and error.errno and error.errno not in _ARCHIVE_FAULTS:
            raise
        cause = getattr(error, "strerror", None) or str(error).split(":\n")[0]
        raise InputError(
            f"Cannot unpack {archive}: it is damaged, locked or not a zip or tar ({cause}). "
            "Fetch it again, or unpack it yourself and give the folder."
        ) from error


def _unzip(archive: Path, encoding: str | None, folder: Path) -> None:
    try:  # macOS and Linux write UTF-8 without saying so.
        zipped = zipfile.ZipFile(archive, metadata_encoding=encoding or "utf-8")
    except UnicodeDecodeError:
        zipped = zipfile.ZipFile(archive, metadata_encoding=encoding)
    with zipped:
        _check(archive, ((info.filename, info.file_size) for info in zipped.infolist()))
        for info in zipped.infolist():
            is_folder = info.filename.endswith(("/", "\\"))
            path = folder.joinpath(*_parts(info.filename))
            (path if is_folder else path.parent).mkdir(parents=True, exist_ok=True)
            if not is_folder:
                with zipped.open(info) as source, path.open("wb") as target:
                    shutil.copyfileobj(source, target)


def _untar(archive: Path, encoding: str | None, folder: Path) -> None:
    with tarfile.open(archive, encoding=encoding or tarfile.ENCODING) as tar:
        _check(archive, _tar_sizes(archive, tar))
        if tar.fileobj:
            tar.fileobj.read(2**20)  # The compressor checks its sum only on reaching the end.
        for info in tar:
            path = folder.joinpath(*_parts(info.name))
            (path if info.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
            if info.islnk():  # Reading the first copy again would rewind the compressed stream.
                with suppress(shutil.SameFileError):  # tar links a file that is named twice to itself.
                    shutil.copyfile(folder.joinpath(*_parts(info.linkname)), path)
            elif source := tar.extractfile(info):
                with source, path.open("wb") as target:
                    shutil.copyfileobj(source, target)


def _tar_sizes(archive: Path, tar: tarfile.TarFile) -> Iterator[tuple[str, int]]:
    """Yield each member's name and size. A hard link becomes a copy of an earlier file."""
    sizes: dict[str, int] = {}
    for info in tar:
        if info.isfile():
            sizes[info.name] = max(info.size, sizes.get(info.name, 0))
        elif not info.isdir() and not (info.islnk() and info.linkname in sizes):
            raise InputError(
                f"{archive} holds {info.name!r}, which is a link or a device. "
                "Pack the files themselves (tar --dereference), or unpack it and give the folder."
            )
        yield info.name, sizes[info.linkname] if info.islnk() else info.size


def _check(archive: Path, members: Iterable[tuple[str, int]]) -> None:
    """Check every name and the declared sizes, which neither reader exceeds, before anything is written."""
    total = 0
    for count, (name, size) in enumerate(members, start=1):
        parts = _parts(name)
        if ".." in parts or PureWindowsPath(name).anchor or any(Path(part).drive for part in parts):
            raise InputError(
                f"{archive} holds {name!r}, which would be written outside its folder. "
                "Pack it again with relative paths."
            )
        total += max(size, 0)
        if total > MAX_UNPACKED_BYTES or count > MAX_MEMBERS:
            raise InputError(
                f"{archive} unpacks past the limit of {MAX_UNPACKED_BYTES >> 30} GB or {MAX_MEMBERS:,} "
                "files. If you trust it, unpack it yourself and give the folder."
            )


def _parts(name: str) -> list[str]:
    return name.replace("\\", "/").split("/")


def require_legible(archive: Path, labels: Collection[str]) -> None:
    """Refuse labels that come from a zip's names and are garbled, showing them in each likely encoding.

    Windows packs names in its own code page, and does not say which.
    """
    garbled = [label for label in labels if not label.isascii() and not _is_western(label)]
    if not garbled or not zipfile.is_zipfile(archive):
        return
    with zipfile.ZipFile(archive) as zipped:
        unmarked = {info.filename for info in zipped.infolist() if not info.flag_bits & _UTF8_FLAG}
    names = {composed(part): part for name in unmarked for part in name.split("/")}
    raw = []
    for label in garbled:
        # A backslash may be half of a character, and so have cut the label short.
        found = names.get(label) or next((names[name] for name in names if label in name), "")
        if found:
            with suppress(UnicodeError):
                raw.append(found.encode("cp437"))
    readings = {}
    for encoding, script in _CODE_PAGES.items():
        with suppress(UnicodeError):
            decoded = [name.decode(encoding) for name in raw]
            categories = {unicodedata.category(sign)[0] for sign in "".join(decoded) if not sign.isascii()}
            if categories.isdisjoint("SC"):  # No symbols, and no control characters.
                readings[setting("name_encoding", encoding)] = f"{script}: {some(decoded)}"
    if raw:
        raise Ambiguous(
            f"The names in {archive} are not UTF-8, and it does not say which encoding they have, so the "
            f"classes come out as {some(garbled)}.",
            readings or {setting("name_encoding", "cp437"): "as they are; or name another code page"},
        )


def _is_western(label: str) -> bool:
    """A zip's names are in code page 437 by default. Other scripts come out as signs and odd letters."""
    foreign = [sign for sign in label if not sign.isascii() and sign not in "°ºª"]
    if not all(unicodedata.name(sign, "").startswith("LATIN") for sign in foreign):
        return False
    accented = [word for word in re.findall(r"[^\W\d_]{2,}", label) if not word.isascii()]
    return all(re.search("[A-Za-z]", word) and (word.isupper() or word[1:].islower()) for word in accented)
