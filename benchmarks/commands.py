"""Start-up, first-run compilation, and each command as a whole process."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import bovw as library
from benchmarks.processes import bovw, run_in, scratch
from benchmarks.timing import Comparison, fastest
from bovw.files import write_csv


def measure(data: Path) -> Iterator[Comparison]:
    with scratch() as folder:
        kernels = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        for name, task in (
            ("first", "The demo's first run, with compilation"),
            ("later", "The demo, with an empty cache"),
        ):
            finished = bovw("run", f"output={folder / name}", f"cache.dir={folder / name}-cache", **kernels)
            yield Comparison(task, finished.seconds)
        run_in(folder, f"dataset.path={data / 'scene15'}")
        model, scene, photo = (
            folder / "run/model.npz",
            next((data / "scene15/test").glob("*/*")),
            _photo(data),
        )
        (folder / "photo.jpg").write_bytes(photo)
        write_csv(folder / "table.csv", "abcy", np.random.default_rng(0).random((10_000, 4)).tolist())
        views = data / "oxford/graf/img1.png", data / "oxford/graf/img2.png"
        commands = {
            "--help": [],
            "predict, one image": [model, scene],
            "predict, 2,985 images": [model, data / "scene15/test"],
            "explain": [model, scene, "-o", folder / "why.png"],
            "apply canny, 12 megapixels": [folder / "photo.jpg", "canny", "-o", folder / "edges.jpg"],
            "match, two Oxford views": [*views, "-o", folder / "match.jpg"],
            "regress, 10,000 rows": [folder / "table.csv", "--target", "y", "--plot", folder / "fit.png"],
            "report, two runs": [folder / "first", folder / "later", "-o", folder / "compared"],
        }
        for task, arguments in commands.items():
            name = task.split()[0].rstrip(",")
            yield Comparison(
                f"`bovw {name}`{task[len(name) :]}", min(bovw(name, *arguments).seconds for _ in range(3))
            )
        cold = {"XDG_CACHE_HOME": str(folder / "home")}
        yield Comparison("`bovw audit`, Caltech-101", bovw("audit", data / "caltech101", **cold).seconds)
        finished = bovw("evaluate", model, data / "scene15/test", "-o", folder / "scored", **cold)
        yield Comparison("`bovw evaluate`, 2,985 images", finished.seconds)
        loaded = library.load(model)
        for task, source in (("a Scene-15 image", scene), ("a 12-megapixel JPEG", photo)):
            yield Comparison(
                f"`Model.predict`, {task}", *fastest(lambda source=source: loaded.predict(source), rounds=30)
            )


def _photo(data: Path) -> bytes:
    """A colour JPEG with real detail in every pixel, as a phone's has."""
    with Image.open(data / "oxford/graf/img1.png") as view:
        grey = np.tile(np.asarray(view), (5, 5))[:3000, :4000]
    file = io.BytesIO()
    Image.fromarray(np.dstack([grey, np.roll(grey, 2), np.roll(grey, 4)])).save(file, "JPEG", quality=85)
    return file.getvalue()
