"""Find the first image in the second: match SIFT keypoints, fit a homography, and draw both.

    bovw match cover.jpg shelf.jpg

Points and the homography are in the pixels of the full images. The exit status is 1 if there is no match.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from bovw.files import write_csv
from bovw.overwriting import check_outputs, check_suffix

if TYPE_CHECKING:
    import numpy as np

    from bovw.features.keypoints.matching import Location
    from bovw.imaging.reading.decoding import Picture

_MAX_SIZE = 1600
_MOST_DRAWN = 60
_OUTLINE_POINTS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, help="the object")
    parser.add_argument("second", type=Path, help="the scene")
    parser.add_argument("-o", "--output", type=Path, help="the picture (default: FIRST-in-SECOND.png)")
    parser.add_argument("--csv", type=Path, help="also write the matches that fit, as x1, y1, x2, y2")
    parser.add_argument("--ratio", type=float, help="how much nearer than the second nearest a match must be")
    parser.add_argument(
        "--no-mutual", action="store_true", help="keep matches that hold in one direction only"
    )
    parser.add_argument(
        "--tolerance", type=float, metavar="PIXELS", help="how far from the fit a match may lie"
    )
    parser.add_argument("--min-inliers", type=int, metavar="N", help="how many places must fit")
    parser.add_argument(
        "--max-size",
        type=int,
        default=_MAX_SIZE,
        metavar="PIXELS",
        help="shrink to this (default: %(default)s)",
    )


def main(arguments: argparse.Namespace) -> int:
    import numpy as np

    from bovw.cli.pictures import PICTURE_SUFFIXES, write_picture
    from bovw.features.keypoints.matching import locate, match
    from bovw.features.keypoints.sift import sift
    from bovw.imaging.reading.decoding import decode

    def given(*names: str) -> dict:
        return {name: value for name in names if (value := getattr(arguments, name)) is not None}

    paths = [arguments.first, arguments.second]
    output = arguments.output or Path(f"{paths[0].stem}-in-{paths[1].stem}.png")
    check_suffix(output, PICTURE_SUFFIXES)
    check_outputs([output, arguments.csv], paths)
    pictures = [decode(path, arguments.max_size, spare_strips=False) for path in paths]
    first, second = (sift(picture.array()) for picture in pictures)
    pairs = match(first, second, mutual=not arguments.no_mutual, **given("ratio"))
    location = locate(first, second, pairs, **given("tolerance", "min_inliers"))
    print(f"{len(first)} and {len(second)} keypoints, {len(pairs)} matches.")

    inliers = location.inliers if location else pairs[:0]
    here, there = first.xy[inliers[:, 0]], second.xy[inliers[:, 1]]
    to_full = [_to_full_size(picture) for picture in pictures]
    if location:
        homography = to_full[1] @ location.homography @ np.linalg.inv(to_full[0])
        print(f"Found: {len(inliers)} of them fit this homography.")
        print(
            *("".join(f"{value:14.6g}" for value in row) for row in homography / homography[2, 2]), sep="\n"
        )
    else:
        print(f"No match: too few of them agree on where {paths[0]} would lie in {paths[1]}.")
    if arguments.csv:
        points = [
            xy * np.diag(scaling)[:2] + scaling[:2, 2]
            for xy, scaling in zip((here, there), to_full, strict=True)
        ]
        write_csv(arguments.csv, ("x1", "y1", "x2", "y2"), np.hstack(points).round(2).tolist())
    write_picture(output, _draw(pictures, here, there, location))
    print(f"Picture: {output}")
    return 0 if location else 1


def _to_full_size(picture: "Picture") -> "np.ndarray":
    """The matrix that takes (x, y, 1) from the shrunk pixels to the original's."""
    import numpy as np

    across, down = picture.width / picture.pixels.shape[1], picture.height / picture.pixels.shape[0]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def _draw(
    pictures: list["Picture"], here: "np.ndarray", there: "np.ndarray", location: "Location | None"
) -> "np.ndarray":
    import numpy as np

    from bovw.imaging import drawing

    left, right = (drawing.to_picture(picture.array(colour=True)) for picture in pictures)
    if location:
        height, width = left.shape[:2]
        corners = np.array([(0, 0), (width, 0), (width, height), (0, height), (0, 0)]) - 0.5
        # In short pieces, so that any part beyond the second camera's horizon can be left out.
        outline = np.linspace(corners[:-1], corners[1:], _OUTLINE_POINTS, axis=1).reshape(-1, 2)
        visible = location.growth(outline) > 0
        shown, outline = visible[:-1] & visible[1:], location.project(outline)
        drawing.draw_segments(right, outline[:-1][shown], outline[1:][shown], drawing.GREEN, bold=True)
    both, offset = drawing.side_by_side(left, right)
    step = len(here) // _MOST_DRAWN + 1
    drawing.draw_segments(both, here[::step], there[::step] + np.array([offset, 0]))
    return both
