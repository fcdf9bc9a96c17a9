"""Reading a finished run's files."""

import json
from pathlib import Path
from typing import Any

from bovw.errors import InputError

RESULT_FORMAT = 1


def read_result(folder: Path) -> dict[str, Any]:
    path = folder / "result.json"
    try:
        result = json.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(f"{folder} holds no finished run: {path.name}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and run the experiment again.") from error
    found = result.get("format") if isinstance(result, dict) else None
    if found != RESULT_FORMAT:
        raise InputError(f"{path} has result format {found}, and this bovw reads {RESULT_FORMAT}. Upgrade bovw.")
    return result
