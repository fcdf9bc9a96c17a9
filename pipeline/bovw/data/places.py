"""Which parts of a folder have class folders, and which hold loose images that a table must label."""

import re
from collections import Counter, defaultdict
from functools import cache

from bovw.data.folders import Route
from bovw.data.layout import Layout, is_filler, words
from bovw.data.locating import NOT_PICTURES

#: Each image's part, and its class by its folders.
Places = dict[Route, tuple[str | None, str | None]]
_INSTALMENT = re.compile("part|batch|chunk|images", re.IGNORECASE)


def places_of(images: list[Route], top: int, layout: Layout) -> Places:
    """`top` is the number of folders that wrap everything."""

    @cache
    def place(folders: Route) -> tuple[str | None, str | None]:
        parts = list(map(layout.part_of, folders))
        start = next((index + 1 for index, part in enumerate(parts) if part), 0)
        part_folder = folders[start - 1 : start]
        # The classes lie inside the parts, or else the parts inside the classes.
        names = [*folders[start:], *folders[:start]]
        labels = (
            n for n in names if n not in part_folder and not is_filler(n) and not NOT_PICTURES.search(n)
        )
        return parts[start - 1] if start else None, next(labels, None)

    return {route: place(route[top:-1]) for route in images}


def classed_parts(places: Places) -> set[str | None]:
    """Return the parts in which most images lie in class folders. None stands for the images in no part."""
    counts: dict[str | None, Counter[str | None]] = defaultdict(Counter)
    for (part, label), count in Counter(places.values()).items():
        # scans_part_1 and scans_part_2 are not two classes.
        counts[part][" ".join(words(label)) if label and _INSTALMENT.search(label) else label] += count
    classed = {part for part, labels in counts.items() if 2 * labels[None] < labels.total()}
    varied = {part for part in classed if len(counts[part].keys() - {None}) > 1}
    if None not in varied or 4 * counts[None].total() < len(places):  # A few stray folders beside the parts.
        classed.discard(None)
    return classed if classed & varied else set()
