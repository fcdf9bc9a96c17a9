"""Say what is in a data set, what is wrong with it, and what to do about each finding.

  bovw audit DATA
  bovw audit DATA dataset.level=2    with settings or a config file, as for bovw run

DATA is a folder, an archive, a label table or a .npz file.
No image is changed. --html shows duplicates and related pictures (near-duplicates) side by side.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from bovw.cli.data_settings import HELP, one_data_set
from bovw.data.audit import TINY_CLASS
from bovw.execution.compute import Compute
from bovw.execution.workspace import Workspace
from bovw.experiment.auditing import audit_images, list_dataset
from bovw.overwriting import check_outputs, check_suffix
from bovw.report.pairs import write_audit_page
from bovw.results.summary import reading
from bovw.results.tables import aligned

_SHOWN = 10
_NAMES_PER_LINE = 6
_LEFT_OUT = (
    "A run leaves the training images out or, if that takes over half of a class, draws its own split."
)
_IF_MISSING_FROM = {
    "train": "Their test images count as errors. Check the spelling and letter case, or add training images.",
    "val": "A run chooses its settings on folds of the training images instead. Add validation images.",
    "test": "The metrics say nothing of them. Check the spelling and letter case, or add test images.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"%(prog)s DATA {HELP} [options]"
    parser.add_argument("data", nargs="+", metavar="DATA", help="the data set, and settings for reading it")
    parser.add_argument("--all", action="store_true", help=f"list every finding, not {_SHOWN} of each kind")
    parser.add_argument("--json", action="store_true", help="print every finding as JSON")
    parser.add_argument("--html", type=Path, metavar="OUT", help="also write a page that shows the pairs")
    parser.add_argument(
        "--duplicates",
        choices=("related", "exact"),
        help="exact skips the search for near-duplicates, and takes half the time (default: related)",
    )
    parser.add_argument("--cache", metavar="DIR", help="where archives are unpacked and checks are kept")


def main(arguments: argparse.Namespace) -> None:
    config = one_data_set("audit", arguments.data, "evaluation.duplicates", "compute.workers")
    source = Path(config.dataset.path or str(config.dataset.name))
    if arguments.html:
        check_suffix(arguments.html, (".html", ".htm"))
        check_outputs([arguments.html], [source])
    cache = replace(config.cache, dir=arguments.cache or config.cache.dir)
    duplicates = arguments.duplicates or ("related" if config.evaluation.duplicates == "related" else "exact")
    sizes = config.recipe.sizes
    with Workspace.open(cache, Compute(config.compute.workers)) as space:
        listing = list_dataset(config.dataset, space)
        summary = audit_images(listing, space, duplicates, sizes).summary()
    if arguments.html:
        write_audit_page(arguments.html, f"audit of {source.name}", listing.root, summary, sizes.pixels)
    if arguments.json:
        print(json.dumps(summary, indent=2))
        return
    findings = list(_findings(summary, None if arguments.all else _SHOWN))
    if not findings and listing.other_levels:
        findings = ["\nCheck that the classes above are those that you mean."]
    lines = [*_contents(summary), *(findings or ["\nNothing is wrong."])]
    if arguments.html:
        lines.append(f"\nPage: {arguments.html}")
    elif summary["copies"] or summary["related"] or summary["crowds"]:
        lines.append("\nTo see the pairs side by side, add --html audit.html.")
    # A file name that is not valid text cannot be printed as it is.
    print("\n".join(lines).encode(errors="backslashreplace").decode())


def _contents(summary: dict[str, Any]) -> Iterator[str]:
    yield from reading(summary)
    groups = f", in {summary['groups']:,} groups" if summary["groups"] else ""
    yield f"\nReadable images: {summary['images']:,}{groups}. Classes: {len(summary['classes']):,}."
    yield "Sizes: " + ", ".join(f"{name} {w}×{h}" for name, (w, h) in summary["sizes"].items()) + "."
    columns = {**summary["parts"], "all": summary["classes"]}
    rows = [[label, *(str(own.get(label, 0)) for own in columns.values())] for label in summary["classes"]]
    yield "\n" + aligned([["class", *columns], *rows])
    yield from (f"\n{note}" for note in summary["notes"])


def _findings(summary: dict[str, Any], shown: int | None) -> Iterator[str]:
    def lines(kind: str, across: bool) -> list[str]:
        return [_line(found, shown) for found in summary[kind] if (len(found["parts"]) > 1) == across]

    findings = [
        (
            "Only one class",
            list(summary["classes"]) if len(summary["classes"]) == 1 else [],
            "A run needs two. Give the folder that holds the class folders, or a CSV of path and label.",
        ),
        *(
            (f"Left out ({unused['reason']})", unused["names"], "A run goes on without them.")
            for unused in summary["unused"]
        ),
        (
            "Unreadable files",
            [f"{file['name']}: {file['reason']}" for file in summary["skipped"]],
            "A run skips and counts them. Mend or replace them.",
        ),
        (
            "Duplicates with different labels",
            [_line(found, shown) for found in summary["label_conflicts"]],
            "Look at them, and decide which label is right.",
        ),
        (
            "Duplicates across the given split (= same bytes, ≈ same picture)",
            lines("copies", across=True),
            "A run leaves the training duplicate out. Other tools will train on it.",
        ),
        (
            "Duplicates (= same bytes, ≈ same picture)",
            lines("copies", across=False),
            "A run keeps them on one side of a split, and counts each of them.",
        ),
        (
            "Related pictures across the given split (near-duplicates)",
            lines("related", across=True),
            _LEFT_OUT,
        ),
        (
            "Related pictures (near-duplicates)",
            lines("related", across=False),
            "A run keeps each family on one side of every split and fold.",
        ),
        ("Groups across the given split", summary["groups_across_parts"], _LEFT_OUT),
        (
            "Classes that may be missing values, or two spellings of one",
            summary["doubtful_labels"],
            "A run takes each for a class of its own. Empty those cells, or spell the labels alike.",
        ),
        *(
            (f"Classes missing from {part}", classes, _IF_MISSING_FROM[part])
            for part, classes in summary["missing_classes"].items()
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


def _line(found: dict[str, Any], shown: int | None) -> str:
    """List a set of duplicates, or a family of related pictures."""
    sign = " ~ "
    if "same_bytes" in found:
        sign = " = " if found["same_bytes"] else " ≈ "
    names = found["names"] if shown is None else found["names"][:_NAMES_PER_LINE]
    text = sign.join(names)
    if more := len(found["names"]) - len(names):
        text += f" and {more:,} more"
    return f"{text} ({', '.join(found['labels'])})" if len(found["labels"]) > 1 else text
