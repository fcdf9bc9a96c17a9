"""What `result.json` says about the data and the machine, and writing it."""

import json
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bovw.data.audit import Audit, describe_reading
from bovw.data.layout import Listing
from bovw.data.splitting.split_file import SIDES, Split
from bovw.execution.cache import key_of
from bovw.execution.versions import library_versions
from bovw.files import write_text
from bovw.results.stored import EXAMPLES

_NUMBER_LIST = re.compile(r"\[\n[\d\s,.e+-]+\]")


@dataclass(frozen=True)
class Run:
    """A finished experiment, as `run` returns it.

    Attributes
    ----------
    folder : Path
        Where its model, report and tables are. `load` takes it.
    result : dict
        What ``result.json`` holds.

    Examples
    --------
    >>> import bovw
    >>> run = bovw.run(overrides={"experiment": "fast", "report": False})
    >>> bovw.load(run.folder).name == run.result["best"]
    True
    """

    folder: Path
    result: dict[str, Any]


def describe_data(listing: Listing, audit: Audit, splits: list[Split]) -> dict[str, Any]:
    labels = [(item.label, item.part or "", item.group or "") for item in audit.items]
    shown = np.random.default_rng(0).permutation(splits[0].train if len(splits[0].train) else splits[0].test)
    return {
        "root": str(listing.root),
        "digest": key_of(sorted(zip(audit.digests, labels, strict=True))),
        **audit.summary(),
        # The trials of a sweep share an audit while their images are the same, however those were found.
        **describe_reading(listing.reading, listing.left_out),
        "splits": [
            {side: len(getattr(split, side)) for side in SIDES} for split in splits if not split.beside
        ],
        "left_out": [audit.items[row].name for row in splits[0].left_out.tolist()],
        "examples": [audit.items[row].name for row in shown[:EXAMPLES].tolist()],
    }


def versions() -> dict[str, Any]:
    return library_versions() | {"python": platform.python_version(), "cores": os.cpu_count()}


def write_result(folder: Path, result: dict[str, Any]) -> None:
    """This is written after the tables, so a folder that has it holds a finished run."""
    text = json.dumps(result, ensure_ascii=False, indent=1, allow_nan=False)
    # A list of numbers goes on one line, or a confusion matrix would take a line per cell.
    text = _NUMBER_LIST.sub(lambda found: " ".join(found[0].split()), text)
    write_text(folder / "result.json", text + "\n")
