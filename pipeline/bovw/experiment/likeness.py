"""The audit's work on pixels: each image's facts, and the cached searches for copies and related pictures."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bovw.data.audit import ImageFacts
from bovw.data.clusters import joined, links_within
from bovw.data.copies import FINGERPRINT_BYTES, close_up, find_copies, fingerprint, has_spot
from bovw.data.families import Likeness
from bovw.experiment.cache import Entry, key_of
from bovw.experiment.keys import code_version
from bovw.experiment.tasks import ImageFile, Pictures
from bovw.experiment.workspace import Workspace
from bovw.imaging.reading import DEFAULT_MAX_SIZE, UnreadableImage
from bovw.search.relatives import find_relatives
from bovw.search.sketch import Sketches
from bovw.search.sketching import sketch
from bovw.specs import values_of
from bovw.threads import over_blocks

# The width, the height and the checksum, as int64.
_HEADER_BYTES = 24
_CHECKED_ROWS = slice(None, None, 7)
# The search for copies works on 256 pictures at a time.
_CLOSE_UPS_HELD = 1024


@dataclass(frozen=True)
class Inspect:
    """Gives the bytes that `facts_from` reads, or the reason why an image cannot be read."""

    pictures: Pictures
    sketching: bool

    def __call__(self, files: list[ImageFile]) -> list[np.ndarray | str]:
        return [self._inspect(file) for file in files]

    def _inspect(self, file: ImageFile) -> np.ndarray | str:
        try:
            picture = self.pictures(file, DEFAULT_MAX_SIZE)
        except UnreadableImage as error:
            return error.reason
        checksum = zlib.crc32(picture.pixels[_CHECKED_ROWS].tobytes())
        parts = [np.array([picture.width, picture.height, checksum], np.int64), fingerprint(picture)]
        if self.sketching:
            parts.append(sketch(picture))
        return np.concatenate([part.view(np.uint8) for part in parts])


def facts_from(record: np.ndarray) -> ImageFacts:
    end = _HEADER_BYTES + FINGERPRINT_BYTES
    width, height, checksum = record[:_HEADER_BYTES].view(np.int64).tolist()
    return ImageFacts(width, height, checksum, record[_HEADER_BYTES:end], record[end:].view(np.int64))


def compare(
    files: Sequence[ImageFile], facts: Sequence[ImageFacts], sketching: bool, space: Workspace
) -> Likeness:
    """Find the copies among distinct files and, with `sketching`, the related pictures."""

    def search() -> Entry:
        pixels = [(own.width, own.height, own.checksum, zlib.crc32(own.fingerprint.data)) for own in facts]
        pixel_ids = np.unique(pixels, axis=0, return_inverse=True)[1]
        version_ids, mistakable = _versions(files, facts, space)
        version_ids = joined(len(files), links_within(version_ids), links_within(pixel_ids))
        related = np.empty((0, 2), np.int64)
        if sketching:
            related = find_relatives(Sketches.of([own.sketch for own in facts]), space.workers.threads)
        return None, values_of(Likeness(pixel_ids, version_ids, mistakable, related))

    key = key_of(code_version(), sketching, [file.digest for file in files])
    return Likeness(**space.cache.remember("copies", key, search)[1])


def _versions(
    files: Sequence[ImageFile], facts: Sequence[ImageFacts], space: Workspace
) -> tuple[np.ndarray, np.ndarray]:
    @lru_cache(maxsize=_CLOSE_UPS_HELD)
    def view(row: int) -> np.ndarray:
        return close_up(space.pictures(files[row], DEFAULT_MAX_SIZE))

    def confirm(pairs: np.ndarray) -> np.ndarray:
        def check(some: slice) -> list[bool]:
            return [not has_spot(view(first), view(second)) for first, second in pairs[some].tolist()]

        blocks = over_blocks(check, len(pairs), 16, space.workers.threads)
        return np.array([confirmed for block in blocks for confirmed in block], bool)

    sizes = np.array([(own.width, own.height) for own in facts])
    return find_copies(np.array([own.fingerprint for own in facts]), sizes, confirm)
