"""Time and memory against images, image size, words and workers.

Fashion-MNIST is included if FASHION_MNIST names a folder with its four IDX files.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.processes import compile_kernels, fresh_run, scratch
from benchmarks.timing import Comparison
from bovw.data.unpacking.named import fetch
from bovw.execution.compute import Compute
from bovw.files import write_csv

_CROP, _VIEWS = 0.9, 10


def measure(data: Path) -> Iterator[Comparison]:
    scenes = f"dataset.path={data / 'scene15'}"
    compile_kernels("compute.gram_rows=50")
    yield _row("Scene-15: 4,485 images", scenes)
    yield _row("Scene-15, one worker", scenes, "compute.workers=1")
    yield _row("Scene-15, Dask with two workers", scenes, "compute=dask", "compute.workers=2")
    for words in (64, 16_384):
        yield _row(f"Scene-15, {words:,} words", scenes, f"vocabulary.size={words}")
    yield _row("Scene-15, enlarged to 480 pixels", scenes, "dataset.min_size=480")
    with scratch() as folder:
        rows = ten_times(data / "scene15", folder)
        yield _row("Ten times Scene-15: 44,850 images", _table(folder, rows))
        train, test = ([row for row in rows if row[2] == part] for part in ("train", "test"))
        chosen = np.random.default_rng(0).permutation(len(train))[: Compute.gram_rows]
        some = _table(folder, [train[row] for row in chosen] + test[::_VIEWS])
        # The limit moves, not the images, so that both have one vocabulary. A run drops some copies.
        yield _row(f"{len(chosen):,} of its training images, just below the limit", some)
        yield _row("The same, just above a lowered limit", some, f"compute.gram_rows={len(chosen) - 500}")
    if source := os.environ.get("FASHION_MNIST"):
        with scratch() as folder:
            yield _row(
                "Fashion-MNIST: 70,000 images", f"dataset.path={fetch('fashion_mnist', folder, Path(source))}"
            )


def _row(task: str, *settings: str) -> Comparison:
    finished, result = fresh_run(*settings)
    svm, seconds = result["classifiers"]["svm"], result["seconds"]
    solver = svm["splits"][0]["fit"]["solver"]
    per_image = sum(seconds[stage] for stage in ("audit", "sample", "encode", "test"))
    note = f"SVM {svm['mean_class_accuracy']:.1%} ({solver}); {finished.gigabytes:.1f} GB"
    return Comparison(task, finished.seconds, note=f"{note}; per-image stages {per_image:.1f} s")


def _table(folder: Path, rows: list[tuple[str, str, str]]) -> str:
    """Write a label table, and return the setting that names it."""
    write_csv(folder / "labels.csv", ["path", "label", "split"], rows)
    return f"dataset.path={folder / 'labels.csv'}"


def ten_times(source: Path, folder: Path) -> list[tuple[str, str, str]]:
    """Write five crops of each image and their mirror images. Return the path, label and part of each."""
    rows = []
    for number, path in enumerate(sorted(source.glob("*/*/*"))):
        with Image.open(path) as image:
            size = np.array(image.size)
            for place, corner in enumerate(
                np.array([(0, 0), (0, 1), (1, 0), (1, 1), (0.5, 0.5)]) * (1 - _CROP) * size
            ):
                crop = image.crop((*corner, *(corner + _CROP * size)))
                for side, view in enumerate((crop, ImageOps.mirror(crop))):
                    view.save(folder / (name := f"{number}-{place}-{side}.jpg"), quality=90)
                    rows.append((name, path.parent.name, path.parent.parent.name))
    return rows
