"""The folder of a run or a sweep. It belongs to one config, and to one process at a time."""

import itertools
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from bovw.errors import InputError
from bovw.files import is_partial, write_text
from bovw.overwriting import check_results
from bovw.plugins.plugin import is_plugin
from bovw.results.stored import decisive, upgraded
from bovw.safe_yaml import load_mapping
from bovw.specs import escaped

_LOCK = ".lock"
_RUN_RECORD = "config.yaml"
OUTPUTS = "outputs"


def config_text(plain: Mapping[str, Any], ascii_only: bool = False, short: bool = False) -> str:
    """With `short`, a list or mapping of plain values takes one line."""
    style = None if short else False
    return yaml.safe_dump(
        escaped(dict(plain)), sort_keys=False, allow_unicode=not ascii_only, default_flow_style=style
    )


@contextmanager
def claimed(output: Path | None, plain: Mapping[str, Any], record: str = _RUN_RECORD) -> Iterator[Path]:
    """Yield a folder whose `record` holds these settings: `output`, or a new one under outputs/.

    If an error ends the work before anything else is written, the folder is left free for the next try.
    """
    folder = output or _new_folder()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"The output {folder} is a file. Name a folder.")
    require_own(folder, plain, record)
    made = output is None or not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is working in {folder}. Wait for it, or set another output.") from None
    try:
        require_own(folder, plain, record)
        if record != _RUN_RECORD:  # A finished run is only read. The other commands write all anew.
            check_results(folder)
        for partial in filter(is_partial, list(folder.iterdir())):
            partial.unlink()
        # A record that is there says the same already, and may hold the user's comments.
        is_new = not (folder / record).exists()
        if is_new:
            write_text(folder / record, config_text(plain))
        try:
            yield folder
        except (InputError, OSError):
            if is_new and _contents(folder) == [record]:
                (folder / record).unlink()
            raise
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()
        if made:
            with suppress(OSError):
                folder.rmdir()  # Only if it is empty.


def _new_folder() -> Path:
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    for attempt in itertools.count(1):
        folder = Path(OUTPUTS, stamp if attempt == 1 else f"{stamp}_{attempt}").absolute()
        folder.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _contents(folder: Path) -> list[str]:
    names = {path.name for path in folder.glob("*") if not is_partial(path)} - {".DS_Store", _LOCK}
    with suppress(OSError):
        if (folder / _LOCK).lstat().st_size:  # Ours is empty.
            names.add(_LOCK)
    return sorted(names)


def require_own(folder: Path, plain: Mapping[str, Any], record: str = _RUN_RECORD) -> None:
    """Refuse a folder that holds anything but work on these settings."""
    contents = _contents(folder)
    if not contents:
        return
    stored = None
    with suppress(OSError, ValueError):
        stored = load_mapping((folder / record).read_text(encoding="utf-8"))
    if stored is None:
        raise InputError(
            f"The output {folder} already holds other files, such as {contents[0]}. Set another output."
        )
    wanted, stored = decisive(yaml.safe_load(config_text(plain))), decisive(upgraded(stored))
    if differing := [key for key in wanted if _compared(key, wanted[key]) != _compared(key, stored.get(key))]:
        raise InputError(
            f"The output {folder} holds another experiment, which differs in: "
            f"{', '.join(map(str, differing))}. Set another output, or delete that folder."
        )


def _compared(key: str, value: Any) -> Any:
    """A key that is null is as good as none. The first kind of features has a vocabulary of its own size."""
    if isinstance(value, list):
        return [_compared("", item) for item in value]
    if not isinstance(value, dict) or is_plugin(value):  # A plug-in has defaults of its own.
        return value
    present = {name: _compared("", inner) for name, inner in value.items() if inner is not None}
    return list(present.items()) if key == "features" else present
