"""Which parts of a folder have class folders, and which hold loose images that a table must label."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bovw.data.folders.walking import Route
from bovw.data.layout import Layout, is_filler, words
from bovw.data.tables.locating import NOT_PICTURES, shared_depth

#: An image's part and class, by its folders.
Place = tuple[str | None, str | None]
_INSTALMENT = re.compile("part|batch|chunk|images", re.IGNORECASE)


@dataclass(frozen=True)
class Places:
    #: How many folders wrap all the images.
    top: int
    #: The place of each image, by its whole path.
    of: dict[str, Place]
    #: The parts in which most images lie in class folders. None stands for the images in no part.
    classed: set[str | None]

    def needs_table(self, path: str) -> bool:
        """With class folders, only a part that lacks them does."""
        part = self.of.get(path, (None, None))[0]
        return not self.classed or (part is not None and self.classed.isdisjoint((part, None)))


def places_of(root: Path, images: list[Route], layout: Layout) -> Places:
    top = shared_depth([route[:-1] for route in images])

    @cache
    def place(folders: Route) -> Place:
        parts = list(map(layout.part_of, folders))
        start = next((index + 1 for index, part in enumerate(parts) if part), 0)
        part_folder = folders[start - 1 : start]
        # The classes lie inside the parts, or else the parts inside the classes.
        names = [*folders[start:], *folders[:start]]
        labels = [n for n in names if not (n in part_folder or is_filler(n) or NOT_PICTURES.search(n))]
        return parts[start - 1] if start else None, labels[0] if labels else None

    places = {os.path.join(root, *route): place(route[top:-1]) for route in images}  # noqa: PTH118  Path is slow.
    return Places(top, places, _classed_parts(places))


def _classed_parts(places: dict[str, Place]) -> set[str | None]:
    counts: dict[str | None, Counter[str | None]] = defaultdict(Counter)
    for (part, label), count in Counter(places.values()).items():
        # scans_part_1 and scans_part_2 are not two classes.
        counts[part][" ".join(words(label)) if label and _INSTALMENT.search(label) else label] += count
    classed = {part for part, labels in counts.items() if 2 * labels[None] < labels.total()}
    varied = {part for part in classed if len(counts[part].keys() - {None}) > 1}
    if None not in varied or 4 * counts[None].total() < len(places):  # A few stray folders beside the parts.
        classed.discard(None)
    return classed if classed & varied else set()
