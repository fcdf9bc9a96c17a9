"""Telling a cell that holds several labels from a class whose name has several words."""

import re
import statistics
from collections import Counter
from collections.abc import Collection, Sequence

from bovw.data.tables.table import Table, plain
from bovw.errors import InputError

_LIST = re.compile(r"(\{.*:\s*)?[\[({]\s*(['\"].*['\"]|\d+)\s*,\s*(['\"].*['\"]|\d+)\s*[\])}]\}?")
_LONGEST = 300
_JOINERS = re.compile(r"[\s,;|/+&]+")


def check_one_label(table: Table, title: str, labels: Sequence[str]) -> list[str]:
    """Refuse a column that gives some images several labels. Return notes on doubtful class names."""
    counts = Counter(filter(None, labels))
    several = {label for label in counts if _is_several(label[:_LONGEST], counts)}
    plural = plain(title).endswith(("labels", "tags", "classes", "categories"))
    if several and not plural and _are_names(several, counts):
        each = "Each of " if len(several) > 1 else ""
        names = ", ".join(map(repr, sorted(several)[:5]))
        return [f"{each}{names} is taken for one class, though its words are classes too."]
    if several := several or _tags(counts, plural):
        rows = [row for row, label in enumerate(labels) if label in several]
        first = {labels[row]: row for row in reversed(rows)}
        shown = [f"{labels[row][:60]!r} (line {table.lines[row]})" for row in sorted(first.values())[:5]]
        raise InputError(
            f"{table.path} has several labels in {len(rows)} of the cells under {title!r}: "
            f"{', '.join(shown)}. bovw gives an image one class. Keep one label per row, or train on a "
            "yes/no column for each label. If such a cell is one class, join its words with _."
        )
    return []


def _is_several(label: str, labels: Collection[str]) -> bool:
    if _LIST.fullmatch(label):
        return True
    pieces = [piece.strip() for piece in re.split("[|;]", label)]
    if len(pieces) > 1 and any(piece in labels for piece in pieces):
        return True
    words = set(_JOINERS.split(label))
    if len(words) > 1 and all(word in labels for word in words):
        return True
    halves = ((label[: gap.start()], label[gap.end() :]) for gap in _JOINERS.finditer(label))
    return any(head != tail and head in labels and tail in labels for head, tail in halves)


def _are_names(several: set[str], counts: Counter[str]) -> bool:
    """Among many classes, a few like "orange juice" are expected, and they are as common as the others."""
    usual = statistics.median(counts.values())
    return 10 * len(several) <= len(counts) and all(
        set(_JOINERS.findall(label)) == {" "} and 2 * counts[label] >= usual for label in several
    )


def _tags(labels: Collection[str], plural: bool) -> set[str]:
    """Tags that never stand alone show in their many combinations, of different lengths."""
    words = {label: _JOINERS.split(label) for label in labels}
    lengths = set(map(len, words.values()))
    vocabulary = set().union(*words.values())
    if len(lengths) >= (2 if plural else 3) and len(labels) > (1 if plural else 2) * len(vocabulary):
        return {label for label in labels if len(words[label]) > 1}
    return set()
