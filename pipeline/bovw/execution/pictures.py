"""Images by the digest of their content, and their decoded pictures."""

import hashlib
import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bovw.data.audit import digest_file
from bovw.errors import InputError
from bovw.execution.cache import key_of
from bovw.execution.graph import array_digests
from bovw.imaging.reading.decoding import Picture, Source, UnreadableImage, decode
from bovw.imaging.reading.pixels import PixelSettings

_SLAB_BYTES = 2**25
# Python's own record of a picture, which counts when pictures are tiny.
_RECORD_BYTES = 1024


class ImageFile(NamedTuple):
    path: Path
    digest: str

    def read(self) -> bytes:
        """Return the bytes that have the digest. Results are stored under it, so no others may be used."""
        try:
            content = self.path.read_bytes()
        except OSError as error:
            raise self._changed(f"has gone or become unreadable ({error.strerror})") from None
        if _digest(content) != self.digest:
            raise self._changed("has changed")
        return content

    def _changed(self, how: str) -> InputError:
        # No UnreadableImage, for which the run would go on without the image.
        return InputError(
            f"{self.path} {how} since this run began. Repeat the command once the images stay as they are."
        )


class Pictures:
    """Decodes images, and keeps as many as fit a budget, since a run visits each up to three times."""

    def __init__(self, budget: int = 0) -> None:
        self._budget, self._room, self._lock = budget, budget, threading.Lock()
        self._held: dict[tuple[str, int, PixelSettings], Picture] = {}
        self._in_memory: dict[Path, Source] = {}
        # A slab each, or a thread would wait while the system clears the page that another has just touched.
        self._own = threading.local()

    def paths_of(self, sources: list[Source]) -> list[Path]:
        """Return a path for each image. One that is given in memory is known here by a made-up one."""
        paths = []
        for index, source in enumerate(sources):
            if isinstance(source, str | os.PathLike):
                paths.append(Path(source))
            else:
                paths.append(Path(f"<image {index}>"))
                self._in_memory[paths[-1]] = source
        return paths

    def digest(self, path: Path) -> str:
        return _digest(self._in_memory[path]) if path in self._in_memory else digest_file(path)

    def holds(self, file: ImageFile, max_size: int, pixels: PixelSettings) -> bool:
        return (file.digest, max_size, pixels) in self._held

    def make_room_for(self, files: Sequence[ImageFile], max_size: int, pixels: PixelSettings) -> None:
        """Give up all other pictures if they may keep these out, which will be asked for again and again."""
        wanted = {(file.digest, max_size, pixels) for file in files}
        with self._lock:
            if not wanted <= self._held.keys() and not self._held.keys() <= wanted:
                self._held, self._room = {}, self._budget

    def __call__(
        self, file: ImageFile, max_size: int, pixels: PixelSettings, keep_deep: bool = True
    ) -> Picture:
        """Without `keep_deep`, a deep picture takes no room: it will be asked for with another range."""
        key = file.digest, max_size, pixels
        if picture := self._held.get(key) or getattr(self._own, "last", {}).get(key):
            return picture
        source = self._in_memory[file.path] if file.path in self._in_memory else file.read()
        try:
            picture = decode(source, max_size, pixels=pixels)
        except UnreadableImage as error:
            raise UnreadableImage(str(file.path), error.reason) from error
        if (keep_deep or picture.extent is None) and (place := self._reserve(picture.pixels)) is not None:
            place[...] = picture.pixels
            self._held[key] = replace(picture, pixels=place)
        else:  # Each describer asks for it in turn.
            self._own.last = {key: picture}
        return picture

    def _reserve(self, pixels: np.ndarray) -> np.ndarray | None:
        """Cut room from a large array, whose huge pages cost a fraction of what many small ones would."""
        size = -(-pixels.nbytes // 64) * 64
        with self._lock:
            if size + _RECORD_BYTES > self._room:
                return None
            self._room -= size + _RECORD_BYTES
        slab = getattr(self._own, "slab", None)
        if slab is None or size > len(slab):
            slab = np.empty(max(size, min(_SLAB_BYTES, self._room)), np.uint8)
        place, self._own.slab = slab[: pixels.nbytes], slab[size:]
        return place.view(pixels.dtype).reshape(pixels.shape)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Pictures, ()


def _digest(image: Source) -> str:
    """A file's bytes have the digest of that file."""
    if isinstance(image, bytes | bytearray | memoryview):
        return hashlib.sha256(image).hexdigest()[:32]
    if isinstance(image, np.ndarray) and image.dtype.kind in "buif":
        return key_of(array_digests({"pixels": image}))
    picture = decode(image)
    return key_of(array_digests({"pixels": picture.pixels}), picture.extent)
