"""What a data set holds and what is wrong with it, from facts that the caller has gathered per file."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bovw.data.clusters import Clusters
from bovw.data.dealing import numbered
from bovw.data.listing import Item, Listing
from bovw.errors import InputError
from bovw.imaging.reading import unreadable

TINY_CLASS = 5


@dataclass(frozen=True, eq=False, slots=True)
class ImageFacts:
    fingerprint: np.ndarray
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class Audit:
    """The readable images, in one order, and what was passed over.

    `sizes` is (n, 2) width and height. `copy_ids` are equal for copies of one picture. `units` also join the
    rows of a group: a unit never crosses a split or a fold. `skipped` holds (name, reason) pairs.
    """

    items: tuple[Item, ...]
    digests: tuple[str, ...]
    sizes: np.ndarray
    copy_ids: np.ndarray
    units: np.ndarray
    skipped: tuple[tuple[str, str], ...] = ()
    ignored: tuple[str, ...] = ()
    empty_classes: tuple[str, ...] = ()

    def summary(self) -> dict[str, Any]:
        """Return the findings as plain counts and lists, ready for JSON."""
        copies = [self._describe(rows) for rows in self._copy_sets()]
        pictures = Counter(
            label for label, _ in set(zip(self._labels(), self.copy_ids.tolist(), strict=True))
        )
        return {
            "images": len(self.items),
            "classes": dict(sorted(Counter(self._labels()).items())),
            "parts": {
                part: dict(sorted(Counter(item.label for item in self.items if item.part == part).items()))
                for part in ("train", "val", "test")
                if any(item.part == part for item in self.items)
            },
            "groups": len({item.group for item in self.items} - {None}),
            "sizes": self._size_range(),
            "skipped": [{"name": name, "reason": reason} for name, reason in self.skipped],
            "ignored": list(self.ignored),
            "copies": copies,
            "copies_across_parts": sum(len(found["parts"]) > 1 for found in copies),
            "groups_across_parts": self._groups_across_parts(),
            "label_conflicts": [found for found in copies if len(found["labels"]) > 1],
            "tiny_classes": {label: count for label, count in sorted(pictures.items()) if count < TINY_CLASS},
            "empty_classes": list(self.empty_classes),
        }

    def _labels(self) -> list[str]:
        return [item.label for item in self.items]

    def _copy_sets(self) -> Iterable[list[int]]:
        sets = defaultdict(list)
        for row in np.flatnonzero(np.bincount(self.copy_ids)[self.copy_ids] > 1).tolist():
            sets[self.copy_ids[row]].append(row)
        return sets.values()

    def _describe(self, rows: list[int]) -> dict[str, Any]:
        items = [self.items[row] for row in rows]
        return {
            "names": [item.name for item in items],
            "labels": sorted({item.label for item in items}),
            "parts": sorted({item.part for item in items if item.part}),
            "same_bytes": len({self.digests[row] for row in rows}) == 1,
        }

    def _size_range(self) -> dict[str, list[int]]:
        by_area = self.sizes[np.argsort(self.sizes.prod(axis=1), kind="stable")].tolist()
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
    find: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Audit:
    """Sort the listed files into readable and skipped, and find the copies among the readable.

    `digests` follow `listing.items`, `facts` are keyed by digest, and `failures` give a reason by path.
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

    # Sorted by content, so that renaming a file changes neither the search nor a cache of it.
    contents, content_of = np.unique(kept, return_inverse=True)
    distinct = [facts[digest] for digest in contents.tolist()]
    sizes = np.array([(fact.width, fact.height) for fact in distinct])
    copy_ids = numbered(find(np.array([fact.fingerprint for fact in distinct]), sizes)[content_of])
    classes = {*listing.empty_classes, *(item.label for item in listing.items)}
    empty = sorted(classes - {item.label for item in items})
    return Audit(
        items=tuple(items),
        digests=tuple(kept),
        sizes=sizes[content_of],
        copy_ids=copy_ids,
        units=_units(items, copy_ids),
        skipped=tuple(skipped),
        ignored=tuple(listing.ignored),
        empty_classes=tuple(empty),
    )


def _units(items: Sequence[Item], copy_ids: np.ndarray) -> np.ndarray:
    clusters = Clusters(len(items))
    first_of_group: dict[str, int] = {}
    for item, copy_id in zip(items, copy_ids.tolist(), strict=True):
        if item.group is not None:
            clusters.join(first_of_group.setdefault(item.group, copy_id), copy_id)
    return numbered(clusters.ids(copy_ids))
