"""Where `apply` and `match` may write, and writing a picture there."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from bovw.errors import InputError
from bovw.files import atomic

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")


def check_targets(
    picture: Path, table: Path | None, sources: Sequence[Path], suffixes: Sequence[str] = PICTURE_SUFFIXES
) -> None:
    if picture.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {picture}. End its name in one of {', '.join(suffixes)}.")
    if table and table.resolve() == picture.resolve():
        raise InputError(f"The picture and the table would both be {picture}. Name another file.")
    for target in filter(None, (picture, table)):
        if target.exists() and any(source.exists() and target.samefile(source) for source in sources):
            raise InputError(f"Writing {target} would replace the input image. Name another file.")


def write_picture(path: Path, picture: np.ndarray) -> None:
    """Write 8-bit RGB pixels, as grey if that is all they hold."""
    is_grey = (picture == picture[..., :1]).all()
    with atomic(path) as partial:
        Image.fromarray(picture[..., 0] if is_grey else picture).save(partial, quality=90)
