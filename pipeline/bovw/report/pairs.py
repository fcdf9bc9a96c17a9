"""Duplicates and near-duplicates side by side, in a run's report and on the audit's own page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from bovw.imaging.reading.decoding import UnreadableImage, decode
from bovw.imaging.reading.pixels import PixelSettings
from bovw.report.page import write_page
from bovw.report.words import thumbnail
from bovw.threads import core_count, in_threads

_THUMBNAIL = 160
_PAIRS_PER_REPORT, _PAIRS_PER_AUDIT = 12, 300
_DEFAULTS = PixelSettings()


class Pair(NamedTuple):
    names: list[str]
    #: None where a file cannot be read any more.
    pictures: list[Image.Image | None]
    #: The set of duplicates or the family that it stands for, as the audit describes it.
    found: Mapping[str, Any]


def thumbnails(paths: list[Path], pixels: PixelSettings) -> list[Image.Image | None]:
    """Return small pictures for a page, with None for any file that cannot be read."""

    def small(path: Path) -> Image.Image | None:
        try:
            return thumbnail(decode(path, _THUMBNAIL, spare_strips=False, pixels=pixels))
        except UnreadableImage:
            return None

    return list(in_threads(small, paths, core_count()))


def shown_pairs(
    root: Path, data: Mapping[str, Any], pixels: PixelSettings, most: int = _PAIRS_PER_REPORT
) -> dict[str, list[Pair]]:
    """Return a pair from each of the first `most` findings of each kind, those that could leak first."""
    shown = {}
    for kind in ("copies", "related", "crowds"):
        findings = sorted(data.get(kind, []), key=lambda own: (len(own["labels"]) < 2, len(own["parts"]) < 2))
        chosen = [(found, found.get("pairs", [(0, -1)])[0]) for found in findings[:most]]
        names = [[found["names"][row] for row in rows] for found, rows in chosen]
        pictures = thumbnails([root / name for pair in names for name in pair], pixels)
        shown[kind] = [
            Pair(names[index], pictures[2 * index : 2 * index + 2], found)
            for index, (found, _) in enumerate(chosen)
        ]
    return shown


def write_audit_page(
    path: Path, title: str, root: Path, data: Mapping[str, Any], pixels: PixelSettings = _DEFAULTS
) -> None:
    """Write an audit's findings as one HTML file. `data` is its summary."""
    pairs = shown_pairs(root, data, pixels, _PAIRS_PER_AUDIT)
    write_page(path, "audit.html", title=title, data=data, pairs=pairs)
