"""Reading a finished run's files."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bovw.data.splitting.split_file import FORMAT as SPLITS_FORMAT
from bovw.errors import InputError
from bovw.files import cell_text
from bovw.safe_yaml import load_mapping

RESULT_FORMAT = 1
#: How many images a result names for the report to cut example patches from.
EXAMPLES = 75
#: What stands for config.yaml in the folder that `bovw evaluate` writes.
EVALUATION_RECORD = "evaluation.yaml"
# The sections that say how and where an experiment runs.
_INCIDENTAL = ("compute", "cache", "report", "output")
_REMEDY = "Delete its folder and run the experiment again."


def read_result(folder: Path) -> dict[str, Any]:
    if not (folder / "result.json").exists():
        raise InputError(f"{folder} holds no finished run, as it has no result.json. Give a run's folder.")
    result = read_versioned(folder / "result.json", RESULT_FORMAT, "best", "classifiers", "data", "seconds")
    if not isinstance(result["classifiers"], dict) or str(result["best"]) not in result["classifiers"]:
        raise InputError(f"{folder / 'result.json'} is damaged: it lacks its best classifier. {_REMEDY}")
    return result


def read_versioned(path: Path, version: int, *keys: str) -> dict[str, Any]:
    """Read a JSON object that must be of this format version and hold these keys."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). {_REMEDY}") from error
    found = document.get("format") if isinstance(document, dict) else None
    if isinstance(found, int) and found > version:
        raise InputError(f"{path} has format {found}, and this bovw reads {version}. Upgrade bovw.")
    if found != version or not all(key in document for key in keys):
        raise InputError(f"{path} is damaged, or was not written by bovw. {_REMEDY}")
    return document


def read_predictions(path: Path, classifier: str) -> list[tuple[str, ...]]:
    """Return the split, path, label and one classifier's answer from each row of a table of predictions."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [
                (row.get("split", "0"), *(cell_text(row[column]) for column in ("path", "label", classifier)))
                for row in csv.DictReader(file, restval="")
            ]
    except (OSError, ValueError, KeyError, csv.Error) as error:
        raise InputError(f"{path} is missing or damaged ({error}). {_REMEDY}") from error
    if not rows:
        raise InputError(f"{path} has no rows. {_REMEDY}")
    return rows


def read_groups(folder: Path) -> dict[str, int]:
    """Return a number for each image's name, which is the same for duplicates and within a group."""
    splits = read_versioned(folder / "splits.json", SPLITS_FORMAT, "names")
    return dict(zip(splits["names"], splits.get("units", ()), strict=False))


def read_sides(folder: Path, side: str) -> list[frozenset[str]]:
    """Return the digests of the images on one side of each split."""
    saved = read_versioned(folder / "splits.json", SPLITS_FORMAT, "digests", "splits")
    return [frozenset(saved["digests"][row] for row in split[side]) for split in saved["splits"]]


def upgraded(record: dict[str, Any]) -> dict[str, Any]:
    """Spell out what a run of an earlier release did, where the defaults have changed since."""
    if isinstance(classifiers := record.get("classifiers"), dict):
        plain_svms = {
            name: own | {"whiten": False, "solver": own.get("solver") or "libsvm"}
            for name, own in classifiers.items()
            if isinstance(own, dict) and own.get("kind") == "svm" and "whiten" not in own
        }
        record = record | {"classifiers": classifiers | plain_svms}
    evaluation = record.get("evaluation")
    if not isinstance(evaluation, dict) or "duplicates" in evaluation:
        return record
    pool = evaluation.get("kind") in ("holdout", "per_class", "kfold")
    return record | {"evaluation": evaluation | {"duplicates": "exact", "pool": pool}}


def decisive(plain: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that can change a result. Of `compute`, only the choice of the solver does."""
    settings = {key: value for key, value in plain.items() if key not in _INCIDENTAL}
    if isinstance(compute := plain.get("compute"), Mapping):
        settings["compute"] = {"gram_rows": compute.get("gram_rows")}
    return settings


def read_record(folder: Path) -> tuple[str, dict[str, Any]]:
    """Return the text of a run's config and what it says, or nothing if it is gone."""
    for path in (folder / "config.yaml", folder / EVALUATION_RECORD):
        if path.exists():
            try:
                text = path.read_text(encoding="utf-8-sig")
                return text, upgraded(load_mapping(text))
            except ValueError as error:
                raise InputError(f"{path} is damaged ({error}). {_REMEDY}") from error
    return "", {}
