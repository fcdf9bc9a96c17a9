"""Files to the pixels that descriptors are computed from, beside the time that decoding alone takes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile

from benchmarks.timing import Comparison, fastest
from bovw.imaging.reading.decoding import DEFAULT_MAX_SIZE, decode
from bovw.imaging.reading.pixels import PixelSettings

_LAYOUTS = {
    "interleaved": {"photometric": "minisblack", "planarconfig": "contig"},
    "ImageJ pages": {"imagej": True, "metadata": {"axes": "CYX"}},
    "interleaved, deflated": {"photometric": "minisblack", "planarconfig": "contig", "compression": "zlib"},
}


def measure(data: Path) -> Iterator[Comparison]:
    cv2.setNumThreads(1)
    paths = sorted((data / "scene15/test").glob("*/*"))[::10]
    ours, theirs = fastest(
        lambda: [decode(path, DEFAULT_MAX_SIZE) for path in paths],
        lambda: [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in paths],
    )
    yield Comparison("Reading a Scene-15 JPEG", ours / len(paths), "OpenCV", theirs / len(paths))
    scenes = [cv2.resize(decode(path).pixels, (2048, 2048)) for path in paths[:4]]
    planes = np.stack(scenes) * np.uint16(15) + np.random.default_rng(0).integers(0, 99, (2048, 2048), "u2")
    settings = PixelSettings(range=(0, 4095))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frame.tif")
        for name, options in _LAYOUTS.items():
            tifffile.imwrite(path, planes if "imagej" in options else np.dstack(planes), **options)
            ours, theirs = fastest(
                lambda: decode(path, DEFAULT_MAX_SIZE, settings).planes(),
                lambda: tifffile.imread(path, maxworkers=1),
            )
            note = "ours also shrinks to 480×480 and scales to floats"
            yield Comparison(f"Reading a 2048×2048×4 16-bit TIFF, {name}", ours, "tifffile", theirs, note)
