"""Find the first image in the second: match SIFT keypoints, fit a homography, and draw both.

    bovw match cover.jpg shelf.jpg

Matches must pass the ratio test (Lowe, 2004), and RANSAC fits the homography (Fischler and Bolles, 1981).
Points and the homography are in the pixels of the full images. The exit status is 1 if there is no match.
"""

import argparse
from pathlib import Path

import numpy as np

from bovw.cli.pictures import PICTURE_SUFFIXES, write_picture
from bovw.features.keypoints.matching import MIN_INLIERS, RATIO, TOLERANCE, Location, locate, match
from bovw.features.keypoints.sift import sift
from bovw.files import write_csv
from bovw.imaging import drawing
from bovw.imaging.reading.decoding import Picture, decode
from bovw.overwriting import check_outputs, check_suffix

_MAX_SIZE = 1600
_MOST_DRAWN = 60
_OUTLINE_POINTS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, help="the object")
    parser.add_argument("second", type=Path, help="the scene")
    parser.add_argument("-o", "--output", type=Path, help="the picture (default: FIRST-in-SECOND.png)")
    parser.add_argument("--csv", type=Path, help="also write the matches that fit, as x1, y1, x2, y2")
    parser.add_argument("--ratio", type=float, help="the ratio test's threshold: nearest over second nearest")
    parser.add_argument("--no-mutual", action="store_true", help="also keep matches that hold one way only")
    parser.add_argument("--tolerance", type=float, metavar="PIXELS", help="how far off an inlier may lie")
    parser.add_argument("--min-inliers", type=int, metavar="N", help="how many places must fit")
    parser.set_defaults(ratio=RATIO, tolerance=TOLERANCE, min_inliers=MIN_INLIERS)
    parser.add_argument(
        "--max-size",
        type=int,
        default=_MAX_SIZE,
        metavar="PIXELS",
        help="shrink to this (default: %(default)s)",
    )


def main(arguments: argparse.Namespace) -> int:
    paths = [arguments.first, arguments.second]
    output = arguments.output or Path(f"{paths[0].stem}-in-{paths[1].stem}.png")
    check_suffix(output, PICTURE_SUFFIXES)
    check_outputs([output, arguments.csv], paths)
    pictures = [decode(path, arguments.max_size, spare_strips=False) for path in paths]
    first, second = (sift(picture.array()) for picture in pictures)
    pairs = match(first, second, arguments.ratio, mutual=not arguments.no_mutual)
    location = locate(first, second, pairs, arguments.tolerance, arguments.min_inliers)
    print(f"{len(first)} and {len(second)} keypoints, {len(pairs)} matches.")

    inliers = location.inliers if location else pairs[:0]
    here, there = first.xy[inliers[:, 0]], second.xy[inliers[:, 1]]
    to_full = [_to_full_size(picture) for picture in pictures]
    if location:
        homography = to_full[1] @ location.homography @ np.linalg.inv(to_full[0])
        print(f"Found: {len(inliers)} of them fit this homography.")
        for row in homography / homography[2, 2]:
            print("".join(f"{value:14.6g}" for value in row))
    else:
        print(f"No match: too few of them agree on where {paths[0]} would lie in {paths[1]}.")
    if arguments.csv:
        points = [xy * np.diag(own)[:2] + own[:2, 2] for xy, own in zip((here, there), to_full, strict=True)]
        write_csv(arguments.csv, ("x1", "y1", "x2", "y2"), np.hstack(points).round(2).tolist())
    write_picture(output, _draw_matches(pictures, here, there, location))
    print(f"Picture: {output}")
    return 0 if location else 1


def _to_full_size(picture: Picture) -> np.ndarray:
    """Return the matrix that takes (x, y, 1) from the shrunk pixels to the original's."""
    across, down = picture.width / picture.pixels.shape[1], picture.height / picture.pixels.shape[0]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def _draw_matches(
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
