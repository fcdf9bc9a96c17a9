"""What a data set holds and what is wrong with it, from facts that the caller has gathered per file."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bovw.data.components import joined, links_within
from bovw.data.families import Families, Likeness, find_families
from bovw.data.layout import Item, Listing, some
from bovw.data.splitting.stratified import numbered
from bovw.data.tables.groups import can_group
from bovw.errors import InputError
from bovw.imaging.reading.decoding import unreadable

TINY_CLASS = 5
_NO_LABEL = ("na", "n/a", "nan", "#n/a", "null", "?")


@dataclass(frozen=True, eq=False, slots=True)
class ImageFacts:
    width: int
    height: int
    #: Of some of the decoded pixels.
    checksum: int
    fingerprint: np.ndarray
    #: Empty unless related pictures are looked for.
    sketch: np.ndarray
    channels: int = 1
    has_colour: bool = False
    #: Its channels are not grey or RGB.
    separate: bool = False
    #: Each channel's low and high values, if it is deeper than 8 bits.
    extent: np.ndarray | None = None
    #: As `Picture` has them.
    note: str = ""
    alpha: str | None = None
    patient: str = ""


@dataclass(frozen=True, eq=False)
class Audit:
    """The readable images of a listing, in one order. `skipped` holds the others' names and reasons."""

    listing: Listing
    items: tuple[Item, ...]
    digests: tuple[str, ...]
    facts: tuple[ImageFacts, ...]
    families: Families
    skipped: tuple[tuple[str, str], ...] = ()
    #: Sentences that stand beside the metrics.
    notes: tuple[str, ...] = ()

    @property
    def empty_classes(self) -> list[str]:
        """Those that have no readable image."""
        listed = {*self.listing.empty_classes, *(item.label for item in self.listing.items)}
        return sorted(listed - {item.label for item in self.items})

    @property
    def groups(self) -> np.ndarray:
        """A number for each image. Those that share one never cross a split or a fold."""
        return self.families.groups

    @property
    def sizes(self) -> np.ndarray:
        """(n, 2) width and height."""
        return np.array([(fact.width, fact.height) for fact in self.facts])

    def summary(self) -> dict[str, Any]:
        """Return the findings as plain counts and lists, ready for JSON."""
        labels = [item.label for item in self.items]
        duplicates: list[dict[str, Any]] = [
            self._describe(rows) | {"same_bytes": len({self.digests[row] for row in rows}) == 1}
            for rows in _sets(self.families.duplicate_ids)
        ]
        related = self._describe_families(self.families.pairs)
        pictures = Counter(label for label, _ in set(zip(labels, self.families.duplicate_ids, strict=True)))
        parts, missing = {}, {}
        for part in ("train", "val", "test"):
            if counts := Counter(item.label for item in self.items if item.part == part):
                parts[part] = dict(sorted(counts.items()))
                missing[part] = sorted(pictures.keys() - counts.keys())
        return {
            "images": len(self.items),
            "classes": dict(sorted(Counter(labels).items())),
            "parts": parts,
            "groups": len({item.group for item in self.items} - {None}),
            "sizes": self._size_range(),
            "skipped": [{"name": name, "reason": reason} for name, reason in self.skipped],
            "ignored": list(self.listing.ignored),
            "copies": duplicates,
            "copies_across_parts": sum(len(found["parts"]) > 1 for found in duplicates),
            "related": related,
            "related_across_parts": sum(len(found["parts"]) > 1 for found in related),
            "crowds": self._describe_families(self.families.crowd_pairs),
            "groups_across_parts": self._groups_across_parts(),
            "label_conflicts": [found for found in duplicates if len(found["labels"]) > 1],
            "missing_classes": {part: classes for part, classes in missing.items() if classes},
            "doubtful_labels": _doubtful_labels(labels),
            "tiny_classes": {label: count for label, count in sorted(pictures.items()) if count < TINY_CLASS},
            "empty_classes": self.empty_classes,
            "notes": list(self.notes),
            **describe_reading(self.listing.reading, self.listing.left_out),
        }

    def _describe(self, rows: list[int]) -> dict[str, Any]:
        items = [self.items[row] for row in rows]
        return {
            "names": [item.name for item in items],
            "labels": sorted({item.label for item in items}),
            "parts": sorted({item.part for item in items if item.part}),
        }

    def _describe_families(self, pairs: np.ndarray) -> list[dict[str, Any]]:
        """`pairs` of a family index its `names`, those that cross the given split first."""
        ids = joined(len(self.items), links_within(self.families.duplicate_ids), pairs)
        by_family = defaultdict(list)
        for first, second in pairs.tolist():
            by_family[ids[first]].append((first, second))
        described = []
        for rows in _sets(ids):
            if own := by_family.get(ids[rows[0]]):
                own.sort(key=lambda pair: self.items[pair[0]].part == self.items[pair[1]].part)
                described.append(self._describe(rows) | {"pairs": np.searchsorted(rows, own).tolist()})
        return described

    def _size_range(self) -> dict[str, list[int]]:
        sizes = self.sizes
        by_area = sizes[np.argsort(sizes.prod(axis=1), kind="stable")].tolist()
        return {"smallest": by_area[0], "median": by_area[len(by_area) // 2], "largest": by_area[-1]}

    def _groups_across_parts(self) -> list[str]:
        placed = {(item.group, item.part) for item in self.items}
        parts = Counter(group for group, _ in placed if group is not None)
        return sorted(group for group, count in parts.items() if count > 1)


def digest_file(path: Path) -> str:
    """Return 128 bits of the SHA-256 of a file's bytes, in hexadecimal."""
    digest = hashlib.sha256()
    try:
        # hashlib.file_digest clears a large buffer for each file, which costs more than hashing a small one.
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            while block := file.read(2**16):
                digest.update(block)
    except OSError as error:
        raise unreadable(path, error) from error
    return digest.hexdigest()[:32]


def audit(
    listing: Listing,
    digests: Sequence[str | None],
    facts: Mapping[str, ImageFacts],
    failures: Mapping[Path, str],
    search: Callable[[list[str]], Likeness],
    duplicates: str,
) -> Audit:
    """Sort the listed files into readable and skipped, and find what belongs together among the readable.

    `digests` follow `listing.items`, `facts` are keyed by digest, and `failures` give a reason by path.
    `search` compares the images that have some distinct digests.
    """
    listed = list(zip(listing.items, digests, strict=True))
    reasons = {digest: failures[item.path] for item, digest in listed if failures and item.path in failures}
    items, kept, skipped = [], [], []
    for item, digest in listed:
        if digest is not None and digest in facts and digest not in reasons:
            items.append(item)
            kept.append(digest)
        else:  # Of several files with the same bytes, the caller may have tried only one.
            skipped.append((item.name, failures.get(item.path) or reasons.get(digest, "it cannot be read")))
    if not items:
        examples = "; ".join(f"{name}: {reason}" for name, reason in skipped[:3])
        raise InputError(f"None of the {len(skipped)} images in {listing.root} can be read. {examples}.")

    notes, kept_facts = list(listing.notes), tuple(facts[digest] for digest in kept)
    labels, patients = [item.label for item in items], [fact.patient for fact in kept_facts]
    # Where no table has given groups, DICOM files may.
    if not any(item.group for item in items) and can_group(patients, labels):
        items = [replace(item, group=own or None) for item, own in zip(items, patients, strict=True)]
        notes.append("DICOM files with the same PatientID are a group, and stay on one side.")
    # Sorted by content, so that renaming a file changes neither the search nor a cache of it.
    contents, first_rows, content_of = np.unique(kept, return_index=True, return_inverse=True)
    found = search(contents.tolist())
    likeness = Likeness(
        found.pixel_ids[content_of],
        found.version_ids[content_of],
        found.mistakable[content_of],
        first_rows[found.related],
    )
    groups = [f"row {row}" if item.group is None else f"group {item.group}" for row, item in enumerate(items)]
    families = find_families(numbered(labels), numbered(groups), likeness, duplicates)
    notes += _notes(labels, families)
    return Audit(listing, tuple(items), tuple(kept), kept_facts, families, tuple(skipped), tuple(notes))


def describe_reading(reading: Sequence[str], left_out: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Return how a listing was read, and the names that it left out for each reason, ready for JSON."""
    by_reason = defaultdict(list)
    for name, reason in left_out:
        by_reason[reason].append(name)
    unused = [{"reason": reason, "names": names} for reason, names in by_reason.items()]
    return {"reading": list(reading), "unused": unused}


def _doubtful_labels(labels: Iterable[str]) -> list[str]:
    """Return those that are a table's word for no value, or differ from another only in case or in ".0"."""
    forms = {label: re.sub(r"(?<=\d)\.0+$", "", label.casefold()) for label in set(labels)}
    # Single letters are classes in either case.
    counts = Counter(form for form in forms.values() if len(form) > 1 or form.isdigit())
    return sorted(label for label, form in forms.items() if counts[form] > 1 or form in _NO_LABEL)


def _notes(labels: Sequence[str], families: Families) -> Iterator[str]:
    if doubtful := _doubtful_labels(labels):
        yield f"These classes may be missing values, or two spellings of one class: {some(doubtful)}."
    if crowded := np.isin(families.duplicate_ids, families.duplicate_ids[families.crowd_pairs]).sum():
        yield (
            f"{crowded:,} of the {len(labels):,} images are related to much of their class, as under a fixed "
            "camera or with one sample per class, and cannot be kept on one side. Among them only exact "
            "duplicates count, so the metrics hold for that camera or those samples."
        )


def _sets(ids: np.ndarray) -> Iterable[list[int]]:
    """The ascending rows of each number that stands more than once."""
    sets = defaultdict(list)
    for row in np.flatnonzero(np.bincount(ids)[ids] > 1).tolist():
        sets[ids[row]].append(row)
    return sets.values()
