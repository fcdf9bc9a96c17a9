"""Drawing and writing the picture of `apply` or `match`."""

from pathlib import Path

import numpy as np
from PIL import Image

from bovw.features.keypoints.matching import Location
from bovw.files import atomic
from bovw.imaging import drawing
from bovw.imaging.reading.decoding import Picture

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")
_MOST_DRAWN = 60
_OUTLINE_POINTS = 50


def write_picture(path: Path, picture: np.ndarray) -> None:
    """Write 8-bit RGB pixels, as grey if that is all they hold."""
    is_grey = (picture == picture[..., :1]).all()
    with atomic(path) as partial:
        Image.fromarray(picture[..., 0] if is_grey else picture).save(partial, quality=90)


def to_full_size(picture: Picture) -> np.ndarray:
    """Return the matrix that takes (x, y, 1) from the shrunk pixels to the original's."""
    across, down = picture.width / picture.pixels.shape[1], picture.height / picture.pixels.shape[0]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def draw_matches(
    pictures: list[Picture], here: np.ndarray, there: np.ndarray, location: Location | None
) -> np.ndarray:
    """Put two pictures side by side, with the first one's outline in the second and some of the inliers."""
    left, right = (drawing.to_picture(picture.array(colour=True)) for picture in pictures)
    if location:
        height, width = left.shape[:2]
        corners = np.array([(0, 0), (width, 0), (width, height), (0, height), (0, 0)]) - 0.5
        # In short pieces, so that any part beyond the second camera's horizon can be left out.
        outline = np.linspace(corners[:-1], corners[1:], _OUTLINE_POINTS, axis=1).reshape(-1, 2)
        visible = location.area_scale(outline) > 0
        shown, outline = visible[:-1] & visible[1:], location.project(outline)
        drawing.draw_segments(right, outline[:-1][shown], outline[1:][shown], drawing.GREEN, bold=True)
    both, offset = drawing.side_by_side(left, right)
    step = len(here) // _MOST_DRAWN + 1
    drawing.draw_segments(both, here[::step], there[::step] + np.array([offset, 0]))
    return both
