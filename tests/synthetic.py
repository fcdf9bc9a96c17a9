"""Small labelled data sets that any sound pipeline can learn."""

from pathlib import Path

import numpy as np
from PIL import Image


def stripes(
    label: int, classes: int, size: int, rng: np.random.Generator, colour: bool = False
) -> np.ndarray:
    """Return 8-bit stripes whose direction tells the class. Shading and noise make each picture its own."""
    y, x = np.mgrid[:size, :size]
    angle = np.pi * (label + rng.uniform(-0.08, 0.08)) / classes
    wave = np.sin(
        (x * np.cos(angle) + y * np.sin(angle)) * 2 * np.pi / rng.uniform(8, 12) + rng.uniform(0, 7)
    )
    shading = Image.fromarray(rng.normal(size=(5, 5)).astype(np.float32)).resize((size, size), Image.BICUBIC)
    grey = 128 + 55 * wave + 25 * np.asarray(shading) + rng.normal(0, 6, (size, size))
    tint = 0.7 + 0.3 * np.cos(2 * np.pi * (label / classes + np.arange(3) / 3))
    return np.clip(grey[..., None] * tint if colour else grey, 0, 255).astype(np.uint8)


def class_folders(
    root: Path,
    classes: int = 3,
    images: int = 8,
    size: int = 64,
    split: bool = False,
    seed: int = 0,
    colour: bool = False,
) -> Path:
    """Write `root/class0/00.png` and so on, `images` a class.

    With `split`, those are under `train/`, and half as many more under `test/`.
    """
    rng = np.random.default_rng(seed)
    for part, count in {"train": images, "test": max(1, images // 2)}.items() if split else [("", images)]:
        for label in range(classes):
            folder = root / part / f"class{label}"
            folder.mkdir(parents=True, exist_ok=True)
            for number in range(count):
                Image.fromarray(stripes(label, classes, size, rng, colour)).save(folder / f"{number:02}.png")
    return root
