"""Writing the picture of `apply` or `match`."""

from pathlib import Path

import numpy as np
from PIL import Image

from bovw.files import atomic

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")


def write_picture(path: Path, picture: np.ndarray) -> None:
    """Write 8-bit RGB pixels, as grey if that is all they hold."""
    is_grey = (picture == picture[..., :1]).all()
    with atomic(path) as partial:
        Image.fromarray(picture[..., 0] if is_grey else picture).save(partial, quality=90)
