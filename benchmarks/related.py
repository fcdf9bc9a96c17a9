"""The search for related pictures: the planted duplicates that it finds, and its time on one thread."""

import io
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from benchmarks.processes import scratch
from benchmarks.scale import ten_times
from benchmarks.timing import Comparison
from bovw.data.components import joined
from bovw.execution.workers import one_thread_each
from bovw.imaging.reading.decoding import DEFAULT_MAX_SIZE, Source, decode
from bovw.search.relatives import find_relatives
from bovw.search.sketch import Sketches
from bovw.search.sketching import sketch

_PLANTED_OF_EACH = 60
_FRAMES = 3000
_CUBIC = Image.Resampling.BICUBIC

Edit = Callable[[Image.Image, np.random.Generator], Image.Image]


def _cropped(image: Image.Image, rng: np.random.Generator, share: float) -> Image.Image:
    corner = rng.uniform(0, 1 - share, 2) * image.size
    return image.crop((*corner, *(corner + share * np.array(image.size))))


def _noisy_frame(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    pixels = np.asarray(_cropped(image, rng, 0.92))
    return Image.fromarray((pixels + rng.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8))


def _mixed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    turned = ImageOps.mirror(image).rotate(rng.uniform(-12, 12), _CUBIC)
    return ImageEnhance.Brightness(_cropped(turned, rng, 0.8)).enhance(1.2).resize((224, 224))


_EDITS: dict[str, Edit] = {
    "mirrored": lambda image, rng: ImageOps.mirror(image),
    "turned": lambda image, rng: image.rotate(rng.uniform(0, 360), _CUBIC, expand=rng.random() < 0.5),
    "cropped": lambda image, rng: _cropped(image, rng, rng.uniform(0.65, 0.95)),
    "padded": lambda image, rng: ImageOps.pad(image, (420, 300), color=str(rng.choice(["black", "white"]))),
    "stretched": lambda image, rng: image.resize((int(image.width * rng.uniform(1.2, 1.8)), image.height)),
    "brightened": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.choice([0.5, 1.3, 1.5])),
    "grey": lambda image, rng: image.convert("L"),
    "blurred": lambda image, rng: image.filter(ImageFilter.GaussianBlur(1.5)),
    "frame": _noisy_frame,
    "mixed": _mixed,
}


def measure(data: Path) -> Iterator[Comparison]:
    scenes, rng = sorted((data / "scene15").glob("*/*/*")), np.random.default_rng(7)
    _search(scenes[:500])  # This compiles.
    for name in ("scene15", "grocery", "aerial"):
        yield _planted(name, sorted((data / name).glob("*/*/*")), rng)
    yield _timed("Scene-15", scenes)
    with scratch() as folder:
        names = [row[0] for row in ten_times(data / "scene15", folder)]
        yield _timed("Ten times Scene-15", [folder / name for name in names])
    with Image.open(scenes[0]) as view:
        frames = [_jpeg(_noisy_frame(view, rng)) for _ in range(_FRAMES)]
    yield _timed(f"{_FRAMES:,} frames of one view", frames)


def _planted(name: str, paths: list[Path], rng: np.random.Generator) -> Comparison:
    kinds = list(_EDITS) * _PLANTED_OF_EACH
    sources = rng.choice(len(paths), len(kinds), replace=False)
    copies = []
    for kind, source in zip(kinds, sources, strict=True):
        with Image.open(paths[source]) as image:
            copies.append(_jpeg(_EDITS[kind](image, rng)))
    families, seconds = _search([*paths, *copies])
    found = families[sources] == families[len(paths) :]
    missed = Counter(kind for kind, own in zip(kinds, found, strict=True) if not own)
    counts = ", ".join(f"{count} {kind}" for kind, count in missed.most_common())
    note = f"{found.mean():.1%} found; missed: {counts or 'none'}"
    return Comparison(f"`{name}`, with {len(kinds)} planted duplicates", seconds, note=note)


def _timed(task: str, sources: list[Source]) -> Comparison:
    families, seconds = _search(sources)
    note = (
        f"{seconds / len(sources) * 1e3:.2f} ms an image; {len(set(families)):,} families and single images"
    )
    return Comparison(task, seconds, note=note)


def _search(sources: Iterable[Source]) -> tuple[np.ndarray, float]:
    """Return each image's family, and the time to sketch and search. A run decodes them in any case."""
    sketches, seconds = [], 0.0
    with one_thread_each():
        for source in sources:
            picture, start = decode(source, DEFAULT_MAX_SIZE), time.perf_counter()
            sketches.append(sketch(picture))
            seconds += time.perf_counter() - start
        start = time.perf_counter()
        links = find_relatives(Sketches.of(sketches))
    return joined(len(sketches), links), seconds + time.perf_counter() - start


def _jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return file.getvalue()
