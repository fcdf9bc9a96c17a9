"""Duplicates and near-duplicates side by side, in a run's report and on the audit's own page."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from bovw.imaging.reading.decoding import UnreadableImage, decode
from bovw.imaging.reading.pixels import PixelSettings
from bovw.report.page import write_page
from bovw.report.words import thumbnail
from bovw.threads import core_count, in_threads

_THUMBNAIL = 160
_PAIRS_PER_REPORT, _PAIRS_PER_AUDIT = 12, 300
_DEFAULTS = PixelSettings()

#: Findings by their kind, each as the audit describes it and with the names of two images as `shown`.
Pairs = dict[str, list[dict[str, Any]]]


def shown_pairs(data: Mapping[str, Any], most: int = _PAIRS_PER_REPORT) -> Pairs:
    """Choose a pair from each of the first `most` findings of each kind, those that could leak first."""
    pairs: Pairs = {"copies": [], "related": [], "crowds": []}
    for kind, chosen in pairs.items():
        findings = sorted(data.get(kind, []), key=lambda own: (len(own["labels"]) < 2, len(own["parts"]) < 2))
        for found in findings[:most]:
            rows = found["pairs"][0] if "pairs" in found else (0, -1)
            chosen.append(found | {"shown": [found["names"][row] for row in rows]})
    return pairs


def thumbnails(
    root: Path, pixels: PixelSettings, pairs: Pairs, others: Iterable[str] = ()
) -> dict[str, Image.Image | None]:
    """Return small pictures of the pairs and the other images by name, or None where one cannot be read."""

    def small(name: str) -> Image.Image | None:
        try:
            return thumbnail(decode(root / name, _THUMBNAIL, spare_strips=False, pixels=pixels))
        except UnreadableImage:
            return None

    names = [*others, *(name for own in pairs.values() for found in own for name in found["shown"])]
    return dict(zip(names, in_threads(small, names, core_count()), strict=True))


def write_audit_page(
    path: Path, title: str, root: Path, data: Mapping[str, Any], pixels: PixelSettings = _DEFAULTS
) -> None:
    """Write an audit's findings as one HTML file. `data` is its summary."""
    pairs = shown_pairs(data, _PAIRS_PER_AUDIT)
    pictures = thumbnails(root, pixels, pairs)
    write_page(path, "audit.html", title=title, data=data, pairs=pairs, pictures=pictures)
