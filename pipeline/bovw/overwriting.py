"""A command replaces only what bovw wrote and nobody has changed since, unless `--force` says otherwise.

Each file that a command writes through `files.atomic` gets a receipt in the user's state folder, with the
command's name and a digest of the content. A command calls `check_outputs` before its work, and `atomic`
checks again at the last moment. Calls from Python write where they are told to, as in any library.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from bovw.errors import InputError
from bovw.locations import receipts_dir

# The folder of a run or a sweep may come from another machine or an earlier release, without receipts.
_RESULT_FILES = (
    *("result.json", "splits.json", "predictions.csv", "validation.csv", "model.npz", "confusion_*.png"),
    *("given_test.csv", "report.html", "sweep.json", "leaderboard.csv", "results.csv"),
    *("config.yaml", "best.yaml", "tune.json", "tune.png", "proposals.json"),
)


class Guard(NamedTuple):
    command: str
    force: bool
    #: The outputs that the user named, as against the files in a folder of results.
    named: set[Path]


_guard: ContextVar[Guard | None] = ContextVar("guard", default=None)


@contextmanager
def guarded(command: str, force: bool) -> Iterator[None]:
    """Put what this thread writes within the block under the guard of a command."""
    token = _guard.set(Guard(command, force, set()))
    try:
        yield
    finally:
        _guard.reset(token)


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path] = ()) -> None:
    """Raise InputError unless the running command may write all of `outputs`. None stands for no file.

    Not even `--force` lets an output be one of the `inputs`, another output, or a folder.
    """
    paths = [path for path in outputs if path is not None]
    for first, second in permutations(paths, 2):
        # On macOS and Windows, names that differ only in case are one file.
        if Path(os.path.realpath(second).casefold()).is_relative_to(os.path.realpath(first).casefold()):
            raise InputError(f"Two outputs would both be {first}. Name another file.")
    for path in filter(Path.exists, paths):
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"Writing {path} would replace the input. Name another file.")
        if not path.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if guard := _guard.get():
        guard.named.update(paths)
        # Where no receipt can be kept, only the new content can show that a command is a repeat.
        if _can_keep_receipts():
            for path in paths:
                _require_replaceable(path, guard)


def check_suffix(output: Path, suffixes: Sequence[str]) -> None:
    if output.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {output}. End its name in one of {', '.join(suffixes)}.")


def check_results(folder: Path) -> None:
    """Raise InputError unless the running command may write the results in this folder again."""
    if guard := _guard.get():
        for path in filter(_is_result, sorted(folder.iterdir())):
            _require_replaceable(path, guard)


def replace_file(path: Path, partial: Path, guarded: bool) -> None:
    """Give a finished file its name, if the running command may, and keep the receipt."""
    guard = _guard.get()
    if guard is None or not guarded:
        partial.replace(path)
        return
    digest = _digest(partial)
    if path.is_symlink() or not path.is_file() or _digest(path) != digest:
        _require_replaceable(path, guard)
    partial.replace(path)
    if _can_keep_receipts():
        with suppress(OSError):  # Without its receipt the file is only kept from being replaced.
            _receipt(path).write_bytes(f"{guard.command} {digest} ".encode() + _place(path))


def drop_spent_receipts() -> None:
    """Remove the receipts of files that are gone."""
    for receipt in receipts_dir().glob("[0-9a-f]" * 64):
        with suppress(OSError, ValueError):
            _, _, place = receipt.read_bytes().split(b" ", 2)
            if not os.path.lexists(place):
                receipt.unlink()


def _require_replaceable(path: Path, guard: Guard) -> None:
    if not guard.force and (objection := _objection(path, guard)):
        raise InputError(f"{path} {objection}. Move it, choose another output, or replace it with --force.")


def _objection(path: Path, guard: Guard) -> str | None:
    if path.is_symlink():
        return "is a link, which bovw did not make"
    if not path.exists():
        return None
    try:
        command, digest, _ = os.fsdecode(_receipt(path).read_bytes()).split(" ", 2)
    except (OSError, ValueError):
        if path not in guard.named and _is_result(path) and not _began_here(path.parent):
            return None
        return "exists, and bovw has no record of writing it"
    if digest != _digest(path):
        return "has been changed since bovw wrote it"
    if path in guard.named and command != guard.command:
        return f"was written by bovw {command}"
    return None


def _is_result(path: Path) -> bool:
    return any(path.match(pattern) for pattern in _RESULT_FILES)


def _began_here(folder: Path) -> bool:
    """The first file in a folder of results is its YAML record."""
    return any(_receipt(record).exists() for record in folder.glob("*.yaml"))


def _can_keep_receipts() -> bool:
    with suppress(OSError):
        receipts_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.access(receipts_dir(), os.W_OK)


def _receipt(path: Path) -> Path:
    return receipts_dir() / hashlib.sha256(_place(path)).hexdigest()


def _place(path: Path) -> bytes:
    return os.fsencode(os.path.realpath(path))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
