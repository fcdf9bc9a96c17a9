"""The audit's work on pixels: each image's facts, and the cached searches for duplicates."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from bovw.data.audit import ImageFacts
from bovw.data.components import joined, links_within
from bovw.data.duplicates import FINGERPRINT_BYTES, close_up, find_duplicates, fingerprint, has_spot
from bovw.data.families import Likeness
from bovw.execution.cache import Entry
from bovw.execution.graph import Keys
from bovw.execution.pictures import ImageFile, Pictures
from bovw.execution.workspace import Workspace
from bovw.imaging.reading.decoding import DEFAULT_MAX_SIZE, Picture, UnreadableImage
from bovw.imaging.reading.pixels import PixelSettings
from bovw.model.bands import Bands
from bovw.model.intensity import surveyed
from bovw.search.relatives import find_relatives
from bovw.search.sketch import Sketches
from bovw.search.sketching import sketch
from bovw.specs import values_of
from bovw.threads import over_blocks

# The width, the height, the checksum, the channels, any colour, and the length of the other facts, as int64.
_HEADER_BYTES = 48
# Resampling narrows a picture's values by less than this factor, and the next sensor depth is 4 times wider.
_SAME_SPAN = 3
_CHECKED_ROWS = slice(None, None, 7)
# The search for duplicates works on 256 pictures at a time.
_CLOSE_UPS_HELD = 1024


@dataclass(frozen=True)
class Inspect:
    """Gives the bytes that `facts_from` reads, or the reason why an image cannot be read."""

    pictures: Pictures
    pixels: PixelSettings
    sketching: bool

    def __call__(self, files: list[ImageFile]) -> list[np.ndarray | str]:
        return [self._inspect(file) for file in files]

    def _inspect(self, file: ImageFile) -> np.ndarray | str:
        try:
            picture = surveyed(partial(self.pictures, file, DEFAULT_MAX_SIZE, keep_deep=False), self.pixels)
        except UnreadableImage as error:
            return error.reason
        others = _other_facts(picture)
        checksum = zlib.crc32(picture.pixels[_CHECKED_ROWS].tobytes())
        if picture.extent is not None:
            checksum = zlib.crc32(picture.extent.tobytes(), checksum)
        header = picture.width, picture.height, checksum, picture.channels, picture.has_colour, len(others)
        parts = [np.array(header, np.int64), fingerprint(picture), np.frombuffer(others, np.uint8)]
        if self.sketching:
            parts.append(sketch(picture))
        return np.concatenate([part.view(np.uint8) for part in parts])


def _other_facts(picture: Picture) -> bytes:
    """Those that a photograph lacks, as JSON that fills whole 64-bit words."""
    extent = None if picture.extent is None else picture.extent.tolist()
    facts = {
        "separate": Bands.of(picture).separate,
        "extent": extent,
        "note": picture.note,
        "alpha": picture.alpha,
        "patient": picture.patient,
    }
    text = json.dumps(facts).encode() if any(facts.values()) else b""
    return text + b" " * (-len(text) % 8)


def facts_from(record: np.ndarray) -> ImageFacts:
    width, height, checksum, channels, colour, length = record[:_HEADER_BYTES].view(np.int64).tolist()
    end = _HEADER_BYTES + FINGERPRINT_BYTES
    others = json.loads(record[end : end + length].tobytes()) if length else {}
    if others.get("extent"):
        others["extent"] = np.array(others["extent"])
    own_sketch = record[end + length :].view(np.int64)
    own_fingerprint = record[_HEADER_BYTES:end]
    return ImageFacts(width, height, checksum, own_fingerprint, own_sketch, channels, bool(colour), **others)


def bands_of(facts: ImageFacts) -> Bands:
    return Bands(facts.channels, facts.separate)


def compare(
    files: Sequence[ImageFile],
    facts: Sequence[ImageFacts],
    settings: PixelSettings,
    sketching: bool,
    keys: Keys,
    space: Workspace,
) -> Likeness:
    """Find the duplicates among distinct files and, with `sketching`, the related pictures."""

    def search() -> Entry:
        pixels = [(own.width, own.height, own.checksum, zlib.crc32(own.fingerprint.data)) for own in facts]
        pixel_ids = np.unique(pixels, axis=0, return_inverse=True)[1]
        version_ids, mistakable = _versions(files, facts, settings, space)
        version_ids = joined(len(files), links_within(version_ids), links_within(pixel_ids))
        related = np.empty((0, 2), np.int64)
        if sketching:
            related = find_relatives(Sketches.of([own.sketch for own in facts]), space.workers.threads)
        return None, values_of(Likeness(pixel_ids, version_ids, mistakable, related))

    key = keys.key("duplicates", [file.digest for file in files])
    return Likeness(**space.cache.remember("duplicates", key, search)[1])


def _versions(
    files: Sequence[ImageFile], facts: Sequence[ImageFacts], settings: PixelSettings, space: Workspace
) -> tuple[np.ndarray, np.ndarray]:
    separate = any(own.separate for own in facts)

    @lru_cache(maxsize=_CLOSE_UPS_HELD // (facts[0].channels if separate else 1))
    def view(row: int) -> list[np.ndarray]:
        picture = surveyed(partial(space.pictures, files[row], DEFAULT_MAX_SIZE, keep_deep=False), settings)
        if not Bands.of(picture).separate:
            return [close_up(picture)]
        return [close_up(Picture(plane, *picture.size)) for plane in np.moveaxis(picture.pixels, 2, 0)]

    def same(first: int, second: int) -> bool:
        if not _equally_bright(facts[first].extent, facts[second].extent):
            return False
        return facts[first].separate == facts[second].separate and not any(
            map(has_spot, view(first), view(second))
        )

    def confirm(pairs: np.ndarray) -> np.ndarray:
        def check(some: slice) -> list[bool]:
            return [same(first, second) for first, second in pairs[some].tolist()]

        blocks = over_blocks(check, len(pairs), 16, space.workers.threads)
        return np.array([confirmed for block in blocks for confirmed in block], bool)

    sizes = np.array([(own.width, own.height) for own in facts])
    return find_duplicates(np.array([own.fingerprint for own in facts]), sizes, confirm)


def _equally_bright(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    """Each deep picture is compared on its own scale, on which a dim exposure looks like a bright one."""
    if first is None or second is None:
        return True
    low, high = sorted([np.ptp(first), np.ptp(second)])
    return bool(high <= _SAME_SPAN * low)
