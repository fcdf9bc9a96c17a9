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
from bovw.data.named import fetch
from bovw.files import write_csv

_CROP = 0.9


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
        yield _row(
            "Ten times Scene-15: 44,850 images", f"dataset.path={_ten_times(data / 'scene15', folder)}"
        )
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


def _ten_times(source: Path, folder: Path) -> Path:
    """Write five crops of each image and their mirror images, with a table that groups them."""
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
                    rows.append((name, path.parent.name, number, path.parent.parent.name))
    write_csv(folder / "labels.csv", ["path", "label", "group", "split"], rows)
    return folder / "labels.csv"
