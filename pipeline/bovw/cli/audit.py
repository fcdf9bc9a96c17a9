"""Say what is in a data set, what is wrong with it, and what to do about each finding.

DATA is a folder of class folders, a zip or tar of one, or a CSV with the columns path and label.
No image is changed.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bovw.report.tables import aligned

if TYPE_CHECKING:
    from bovw.data.audit import Audit

_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--all", action="store_true", help=f"list every finding, not {_SHOWN} of each kind")
    parser.add_argument("--json", action="store_true", help="print every finding as JSON")


def main(arguments: argparse.Namespace) -> None:
    summary = _audit(arguments.data).summary()
    if arguments.json:
        print(json.dumps(summary, indent=2))
        return
    lines = [*_contents(summary), *_findings(summary, None if arguments.all else _SHOWN)]
    # A file name that is not valid text cannot be printed as it is.
    print("\n".join(lines).encode(errors="backslashreplace").decode())


def _audit(data: Path) -> "Audit":
    from bovw.experiment.cache import CacheSettings
    from bovw.experiment.compute import Compute
    from bovw.experiment.config import Dataset
    from bovw.experiment.inspection import inspect, list_dataset
    from bovw.experiment.workspace import Workspace

    with Workspace.open(CacheSettings(), Compute()) as space:
        return inspect(list_dataset(Dataset(path=str(data)), space), space)


def _contents(summary: dict[str, Any]) -> Iterator[str]:
    groups = f", in {summary['groups']:,} groups" if summary["groups"] else ""
    yield f"Readable images: {summary['images']:,}{groups}. Classes: {len(summary['classes']):,}."
    yield "Sizes: " + ", ".join(f"{name} {w}×{h}" for name, (w, h) in summary["sizes"].items()) + "."
    columns = {**summary["parts"], "all": summary["classes"]}
    rows = [
        [label, *(str(counts.get(label, 0)) for counts in columns.values())] for label in summary["classes"]
    ]
    yield "\n" + aligned([["class", *columns], *rows])


def _findings(summary: dict[str, Any], shown: int | None) -> Iterator[str]:
    from bovw.data.audit import TINY_CLASS

    def copies(sets: Sequence[dict[str, Any]]) -> list[str]:
        return [(" = " if found["same_bytes"] else " ≈ ").join(found["names"]) for found in sets]

    parts = summary["parts"]
    findings = [
        (
            "Only one class",
            list(summary["classes"]) if len(summary["classes"]) == 1 else [],
            "A run needs two. Give the folder that holds the class folders, or a CSV of path and label.",
        ),
        (
            "Unreadable files",
            [f"{file['name']}: {file['reason']}" for file in summary["skipped"]],
            "A run skips and counts them. Replace or delete them.",
        ),
        (
            "Copies with different labels",
            [f"{copies([found])[0]} ({', '.join(found['labels'])})" for found in summary["label_conflicts"]],
            "Decide which label is right, and remove the other file.",
        ),
        (
            "Copies across the given split (= same bytes, ≈ same picture)",
            copies([found for found in summary["copies"] if len(found["parts"]) > 1]),
            "A run leaves the training copy out. Delete it, so that other tools do not train on it either.",
        ),
        (
            "Copies (= same bytes, ≈ same picture)",
            copies([found for found in summary["copies"] if len(found["parts"]) <= 1]),
            "A run keeps them on one side of a split, but counts every copy. Delete the spare ones.",
        ),
        (
            "Groups across the given split",
            summary["groups_across_parts"],
            "A run leaves their training images out. Give each group one part, or draw a holdout.",
        ),
        (
            "Classes missing from train",
            [label for label in summary["classes"] if "train" in parts and label not in parts["train"]],
            "Their test images count as errors. Check the spelling and letter case, or add training images.",
        ),
        (
            f"Classes with fewer than {TINY_CLASS} distinct pictures",
            [f"{label}: {count}" for label, count in summary["tiny_classes"].items()],
            "Their accuracy means little, and one picture cannot be split. Add images, or merge the classes.",
        ),
        (
            "Classes with no readable image",
            summary["empty_classes"],
            "A run goes on without them. Add images, or remove the folders.",
        ),
        (
            "Ignored",
            summary["ignored"],
            "They are hidden, not named as images, or in no class. Rename or move any that should count.",
        ),
    ]
    for title, entries, advice in findings:
        if entries:
            yield f"\n{title}: {len(entries):,}"
            yield from (f"  {entry}" for entry in entries[:shown])
            if shown is not None and len(entries) > shown:
                yield f"  ... and {len(entries) - shown:,} more (--all lists them)"
            yield f"  → {advice}"
    if not any(entries for _, entries, _ in findings):
        yield "\nNothing is wrong."
