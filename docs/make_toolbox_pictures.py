"""Draw the pictures of toolbox.md by running the commands that it shows. Needs scikit-image's sample data."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data

from bovw.cli.main import main

FOLDER = Path(__file__).parent / "pictures" / "toolbox"
SIDE = 256
CHAINS = [
    "equalize",
    "blur:sigma=3",
    "box:size=9",
    "correlate",
    "convolve:kernel=2 1 0/1 0 -1/0 -1 -2",
    "gradient",
    "laplacian",
    "log",
    "zero_crossings",
    "canny",
    "pyramid:level=2",
    "low_pass:order=20",
    "high_pass",
    "spectrum",
    "harris_response:sigma=2",
    "harris:levels=3",
    "eigenvalues",
    "hough:max_lines=8",
    "hough_space",
    "sift",
    "histogram",
    "gaussian_pyramid",
    "laplacian_pyramid",
]


def draw(scratch: Path, name: str, *arguments: str) -> None:
    """Run a command, and keep its picture in whichever of PNG and JPEG is smaller."""
    png, jpeg = scratch / f"{name}.png", scratch / f"{name}.jpg"
    if main([*arguments, "--output", str(png)]):
        raise SystemExit(f"Could not draw {name}.")
    Image.open(png).save(jpeg, quality=85, subsampling=0, optimize=True)
    smaller = min(png, jpeg, key=lambda path: path.stat().st_size)
    (FOLDER / smaller.name).write_bytes(smaller.read_bytes())


def scene_with(photo: np.ndarray) -> np.ndarray:
    """The photograph, lying at an angle on gravel."""
    corners = np.array([(0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE)], np.float32)
    seen = np.array([(150, 15), (340, 70), (280, 240), (70, 175)], np.float32)
    scene = data.gravel()[:SIDE, :400].copy()
    warp = cv2.getPerspectiveTransform(corners, seen)
    return cv2.warpPerspective(photo, warp, scene.shape[::-1], scene, borderMode=cv2.BORDER_TRANSPARENT)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    photo = cv2.resize(data.camera(), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    with tempfile.TemporaryDirectory() as folder:
        source, scene = f"{folder}/source.png", f"{folder}/scene.png"
        Image.fromarray(photo).save(source)
        Image.fromarray(scene_with(photo)).save(scene)
        draw(Path(folder), "photo", "apply", source, "blur:sigma=0")
        for chain in CHAINS:
            draw(Path(folder), chain.partition(":")[0], "apply", source, chain)
        draw(Path(folder), "match", "match", source, scene)
