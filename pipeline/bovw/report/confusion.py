"""Confusion matrices as PNG files. Pillow draws them in less time than Matplotlib takes to import."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from bovw.files import atomic
from bovw.results.tables import printable

#: With more classes than this, a picture has no names and a page shows only the most confused.
MAX_NAMED_CLASSES = 150
_LONGEST_NAME = 32
_MARGIN, _TITLE = 12, 52
# A picture is drawn as amounts of ink, which these colours stand for.
_PALETTE = np.linspace((255, 255, 255), (8, 48, 107), 256).round().astype(np.uint8).tobytes()
# Fonts of Linux, Windows and macOS with the scripts that DejaVu lacks.
_WIDER_FONTS = ("NotoSansCJK-Regular.ttc", "msyh.ttc", "Arial Unicode.ttf")


def shades(confusion: np.ndarray) -> np.ndarray:
    """From 0 to 1 by a cell's share of its row. The root keeps rare mistakes in sight."""
    return np.sqrt(confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1))


def write_confusions(classes: Sequence[str], pictures: Sequence[tuple[Path, str, np.ndarray]]) -> None:
    """Draw each matrix under its title, to its path."""
    named = len(classes) <= MAX_NAMED_CLASSES
    cell = int(np.clip(720 // len(classes), 14, 56)) if named else max(1, 1200 // len(classes))
    size = min(14, cell - 3)
    names = _names(classes, cell, size) if named else Image.new("L", (0, 0))
    side, left, top = cell * len(classes), _MARGIN + names.width, _MARGIN + _TITLE
    guide = "Rows: true class. Columns: predicted class" + (
        "." if named else ", in the order of result.json."
    )
    for path, title, confusion in pictures:
        headings = [_text(title, 16), _text(guide, 13)]
        width = max(left + side, *(_MARGIN + heading.width for heading in headings))
        picture = Image.new("L", (width + _MARGIN, top + side + names.width + _MARGIN))
        for line, heading in enumerate(headings):
            picture.paste(heading, (_MARGIN, _MARGIN + 24 * line))
        picture.paste(_cells(confusion, cell, min(size, cell * 3 // 5) if named else 0), (left, top))
        picture.paste(names, (_MARGIN, top))
        picture.paste(names.transpose(Image.Transpose.ROTATE_90), (left, top + side))
        picture.putpalette(_PALETTE)
        with atomic(path) as partial:
            picture.save(partial, compress_level=1)


def _cells(confusion: np.ndarray, cell: int, size: int) -> Image.Image:
    ink = (255 * shades(confusion)).astype(np.uint8)
    pixels = ink.repeat(cell, axis=0).repeat(cell, axis=1)
    if not size:
        return Image.fromarray(pixels)
    pixels[::cell] = pixels[:, ::cell] = pixels[-1] = pixels[:, -1] = 20
    picture = Image.fromarray(pixels)
    digits = {count: _text(str(count), size) for count in np.unique(confusion).tolist()}
    for row, column in np.argwhere(confusion).tolist():
        mask = digits[confusion[row, column]]
        if mask.width > cell:
            mask = ImageOps.contain(mask, (cell, cell))
        corner = column * cell + (cell + 1 - mask.width) // 2, row * cell + (cell + 1 - mask.height) // 2
        picture.paste(0 if ink[row, column] > 140 else 255, corner, mask)
    return picture


def _names(classes: Sequence[str], cell: int, size: int) -> Image.Image:
    half = _LONGEST_NAME // 2
    short = (name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}" for name in classes)
    lines = [_text(name, size) for name in short]
    width = max(line.width for line in lines)
    strip = Image.new("L", (width + 6, cell * len(lines)))
    for row, line in enumerate(lines):
        strip.paste(line, (width - line.width, row * cell + (cell - line.height) // 2))
    return strip


def _text(text: str, size: int) -> Image.Image:
    """A letter that no font here has is written as its code, since empty boxes would all look alike."""
    text, font = printable(text), _own_font(size)
    if not _covers(font, text):
        wider = _wider_font(size)
        if wider and _covers(wider, text):
            font = wider
        else:
            text = "".join(sign if _covers(font, sign) else ascii(sign)[1:-1] for sign in text)
    line = Image.new("L", (round(font.getlength(text)), sum(font.getmetrics())))
    ImageDraw.Draw(line).text((0, 0), text, 255, font)
    return line


def _covers(font: ImageFont.FreeTypeFont, text: str) -> bool:
    return text.isascii() or bytes(font.getmask("\uffff")) not in {bytes(font.getmask(sign)) for sign in text}


@cache
def _own_font(size: int) -> ImageFont.FreeTypeFont:
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    return ImageFont.truetype(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


@cache
def _wider_font(size: int) -> ImageFont.FreeTypeFont | None:
    for name in _WIDER_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return None
