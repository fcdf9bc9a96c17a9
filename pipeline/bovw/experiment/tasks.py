"""The work that is done for each image. The same objects run in local threads and on a cluster's workers."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bovw.encoding.channel import AnyChannel, Described
from bovw.errors import InputError
from bovw.execution.cache import ImageStore
from bovw.imaging.reading.decoding import Picture, UnreadableImage, decode
from bovw.imaging.reading.pixels import PixelSettings
from bovw.model.bands import Bands
from bovw.model.describer import Describer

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
        if hashlib.sha256(content).hexdigest()[:32] != self.digest:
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
        self._room, self._lock = budget, threading.Lock()
        self._held: dict[tuple[str, int, PixelSettings], Picture] = {}
        # A slab each, or a thread would wait while the system clears the page that another has just touched.
        self._own = threading.local()

    def __call__(
        self, file: ImageFile, max_size: int, pixels: PixelSettings, keep_deep: bool = True
    ) -> Picture:
        """Without `keep_deep`, a deep picture takes no room: it will be asked for with another range."""
        key = file.digest, max_size, pixels
        if picture := self._held.get(key) or getattr(self._own, "last", {}).get(key):
            return picture
        try:
            picture = decode(file.read(), max_size, pixels=pixels)
        except UnreadableImage as error:
            raise UnreadableImage(str(file.path), error.reason) from error
        if (keep_deep or picture.extent is None) and (place := self._reserve(picture.pixels)) is not None:
            place[...] = picture.pixels
            self._held[key] = replace(picture, pixels=place)
        elif Bands.of(picture).separate:  # Its channels are described one after the other.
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


@dataclass(frozen=True)
class Describe:
    pictures: Pictures
    describer: Describer
    #: Where costly descriptors are kept. It stays behind when a task is sent to a cluster.
    store: ImageStore | None

    def __call__(self, files: Sequence[ImageFile]) -> Iterator[Described]:
        """Yield one image's descriptors at a time: a batch of dense ones would fill the CPU's cache."""
        if self.store is None:
            yield from map(self._describe, files)
            return
        known = self.store.get([file.digest for file in files])
        fresh = {file.digest: self._describe(file).packed() for file in files if file.digest not in known}
        self.store.put(fresh)
        known |= fresh
        yield from (Described.unpack(known[file.digest]) for file in files)

    def _describe(self, file: ImageFile) -> Described:
        sizes = self.describer.sizes
        return self.describer(self.pictures(file, sizes.max_size, sizes.pixels))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Describe, (self.pictures, self.describer, None)


@dataclass(frozen=True)
class DrawSample:
    """Gives up to `quota` of an image's descriptors, drawn by the seed and the image's content alone."""

    describe: Describe
    quota: int
    seed: int

    def __call__(self, files: list[ImageFile]) -> list[np.ndarray]:
        described = zip(files, self.describe(files), strict=True)
        return [own.sample(self.quota, [self.seed, int(file.digest, 16)]) for file, own in described]


@dataclass(frozen=True)
class Encode:
    describe: Describe
    channel: AnyChannel

    def __call__(self, files: list[ImageFile]) -> list[np.ndarray]:
        return [self.channel.code(described) for described in self.describe(files)]


@dataclass(frozen=True)
class Together:
    """Gives the results of several tasks for each image, and takes one image at a time."""

    tasks: tuple[Callable[[list[ImageFile]], list[Any]], ...]

    def __call__(self, files: list[ImageFile]) -> list[list[Any]]:
        return [[task([file])[0] for task in self.tasks] for file in files]
