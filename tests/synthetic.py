"""Small labelled data sets that any sound pipeline can learn."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps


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


def leaves(seed: int, size: tuple[int, int] = (200, 160)) -> Image.Image:
    """Return discs of all sizes that hide each other. Like a photograph, it has detail at every scale."""
    rng, image = np.random.default_rng(seed), Image.new("RGB", size, "grey")
    draw = ImageDraw.Draw(image)
    for radius in sorted(np.minimum(3 / rng.uniform(0, 1, 900) ** 0.5, 40), reverse=True):
        x, y = rng.uniform(0, size)
        draw.ellipse(
            (x - radius, y - radius, x + radius, y + radius), tuple(rng.integers(20, 220, 3).tolist())
        )
    return image.filter(ImageFilter.GaussianBlur(0.6))


EDITS = {
    "mirrored": ImageOps.mirror,
    "flipped": ImageOps.flip,
    "quarter turn": lambda image: image.rotate(90, expand=True),
    "turned": lambda image: image.rotate(25, Image.BICUBIC),
    "cropped": lambda image: image.crop((0.2 * image.width, 0, 0.95 * image.width, 0.75 * image.height)),
    "padded": lambda image: ImageOps.pad(image, (400, 200), color="white"),
    "stretched": lambda image: image.resize((2 * image.width, image.height)),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.4),
    "grey": lambda image: image.convert("L"),
    "mixed": lambda image: ImageOps.mirror(ImageOps.crop(image.rotate(-8, Image.BICUBIC), 12)).resize(
        (150, 150)
    ),
}
