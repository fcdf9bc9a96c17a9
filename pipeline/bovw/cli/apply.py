"""Run stages on an image, one after another, and write the picture.

    bovw apply photo.jpg equalize blur:sigma=2 gradient
    bovw apply photo.jpg canny:sigma=2 hough -o lines.png

Stages and their settings, the same as in an experiment's `preprocess`:

    equalize            levels
    blur                sigma, border (zero, nearest, reflect, mirror or wrap)
    box                 size, border
    correlate           kernel (as in 'kernel=1 0 -1/2 0 -2/1 0 -1'), border
    convolve            kernel, border
    gradient            part (magnitude, direction, x or y), operator (sobel, central or gaussian), sigma
    laplacian           border
    log                 sigma
    zero_crossings      sigma, threshold
    canny               sigma, low, high
    pyramid             level, laplacian
    low_pass            cutoff, order
    high_pass           cutoff, order
    spectrum
    harris_response     sigma, k

One of these may come last. Those marked * also write a CSV table:

    harris *            sigma, k, threshold, radius, levels
    eigenvalues         sigma, threshold
    hough *             angles, threshold, min_votes, radius, max_lines
    hough_space         angles
    sift *              contrast, edge_ratio, upsample, upright, root
    histogram *         levels
    gaussian_pyramid    levels, min_size
    laplacian_pyramid   levels, min_size
"""

import argparse
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from bovw.cli.pictures import PICTURE_SUFFIXES, write_picture
from bovw.errors import InputError, check_range
from bovw.features.keypoints.sift import Sift
from bovw.files import atomic, write_csv
from bovw.imaging import corners, drawing, edges, intensity, lines, pyramids
from bovw.imaging.arrays import check_count
from bovw.imaging.reading.decoding import read_image
from bovw.imaging.smoothing import SIGMA
from bovw.imaging.stages import STAGES, Stage
from bovw.overwriting import check_outputs, check_suffix
from bovw.specs import Spec, build, parse_stage

_MARK_IN_SIGMAS = 3
_VALUES_SUFFIX = ".npy"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path)
    parser.add_argument("stages", nargs="+", metavar="stage", help="name, or name:key=value,key=value")
    parser.add_argument(
        "-o", "--output", type=Path, help="the picture, or .npy for the values (default: IMAGE-STAGES.png)"
    )
    parser.add_argument("--csv", type=Path, help="the table (default: beside the picture)")
    parser.add_argument("--colour", "--color", action="store_true", help="filter each channel, not the grey")
    parser.add_argument("--max-size", type=int, metavar="PIXELS", help="first shrink the longer side to this")


def main(arguments: argparse.Namespace) -> None:
    specs = [parse_stage(text) for text in arguments.stages]
    names = [spec["kind"] for spec in specs]
    stages, view = _chain(specs)
    output = arguments.output or Path("-".join([arguments.image.stem, *names]) + ".png")
    check_suffix(output, PICTURE_SUFFIXES if view else (*PICTURE_SUFFIXES, _VALUES_SUFFIX))
    rows = view.rows if view else None
    if arguments.csv and not rows:
        raise InputError(
            f"{names[-1]} gives no table. End with harris, hough, sift or histogram, or drop --csv."
        )
    table = (arguments.csv or output.with_suffix(".csv")) if rows else None
    check_outputs([output, table], [arguments.image])

    original = read_image(arguments.image, colour=arguments.colour, max_size=arguments.max_size)
    result = _run_stages(stages, original)
    if view is None:
        if output.suffix.lower() == _VALUES_SUFFIX:
            with atomic(output) as partial, partial.open("wb") as file:
                np.save(file, result)
        else:
            write_picture(output, _picture_of(stages, result))
        print(f"Values from {result.min():.4g} to {result.max():.4g}: {output}")
        return
    # Marks go on the original, unless a stage has changed its size.
    backdrop = _picture_of([], original) if result.shape == original.shape else _picture_of(stages, result)
    try:
        sight = view.show(result if result.ndim == 2 else result.mean(axis=2), backdrop)
    except InputError as error:
        raise InputError(f"{names[-1]}: {error}") from None
    if table:
        write_csv(table, list(sight.table), zip(*sight.table.values(), strict=True))
        print(f"{len(next(iter(sight.table.values())))} {rows}: {table}")
    write_picture(output, sight.picture)
    print(f"Picture: {output}")


@dataclass(frozen=True)
class Sight:
    """A picture, and the table of what is marked in it, by column."""

    picture: np.ndarray
    table: dict[str, np.ndarray] = field(default_factory=dict)


class View:
    """It gives a drawing and no image, so it can only end a chain."""

    #: What the rows of its table are, if it gives one.
    rows: ClassVar[str | None] = None

    def show(self, image: np.ndarray, backdrop: np.ndarray) -> Sight:
        """Examine a grey image. `backdrop` is a picture of the same size that may be drawn on."""
        raise NotImplementedError


@dataclass(frozen=True)
class Corners(View):
    rows = "corners"

    sigma: float = SIGMA
    k: float = corners.K
    threshold: float = corners.CORNER_THRESHOLD
    radius: int = corners.CORNER_RADIUS
    levels: int = 1

    def show(self, image: np.ndarray, backdrop: np.ndarray) -> Sight:
        found = corners.multiscale_harris(image, self.levels, self.sigma, self.k, self.threshold, self.radius)
        drawing.draw_circles(backdrop, found[:, :2], _MARK_IN_SIGMAS * found[:, 2])
        return Sight(backdrop, dict(zip(("x", "y", "scale", "response"), found.T, strict=True)))


@dataclass(frozen=True)
class Eigenvalues(View):
    """Edges in blue and corners in orange: one eigenvalue, or both, above `threshold` times the highest."""

    sigma: float = SIGMA
    threshold: float = 0.03

    def show(self, image: np.ndarray, backdrop: np.ndarray) -> Sight:
        check_range("threshold", self.threshold, 0, 1)
        larger, smaller = corners.harris_eigenvalues(image, self.sigma)
        backdrop[larger > self.threshold * larger.max()] = drawing.BLUE
        backdrop[smaller > self.threshold * larger.max()] = drawing.ORANGE
        return Sight(backdrop)


@dataclass(frozen=True)
class Lines(View):
    rows = "lines"

    angles: int = lines.ANGLES
    threshold: float = lines.LINE_THRESHOLD
    min_votes: int = lines.MIN_VOTES
    radius: int = lines.LINE_RADIUS
    max_lines: int = 50

    def show(self, image: np.ndarray, backdrop: np.ndarray) -> Sight:
        check_count("max_lines", self.max_lines, 1)
        found = lines.hough_lines(_edge_map(image), self.angles, self.threshold, self.min_votes, self.radius)
        rho, theta, votes = found[: self.max_lines].T
        drawing.draw_lines(backdrop, found[: self.max_lines])
        return Sight(backdrop, {"rho": rho, "theta": theta, "votes": votes.astype(int)})


@dataclass(frozen=True)
class HoughSpace(View):
    angles: int = lines.ANGLES

    def show(self, image: np.ndarray, backdrop: np.ndarray) -> Sight:
        votes = lines.hough_accumulator(_edge_map(image), self.angles)[0]
        return Sight(drawing.to_picture(votes / max(votes.max(), 1)))


@dataclass(frozen=True)
class Keypoints(Sift, View):
    rows = "keypoints"

    def show(self, image: np.ndarray, backdrop: np.ndarray) -> Sight:
        found = self(image)
        radii = 2 * found.scale
        drawing.draw_circles(backdrop, found.xy, radii)
        tips = found.xy + radii[:, None] * drawing.unit_vectors(found.angle)
        drawing.draw_segments(backdrop, found.xy, tips)
        x, y = found.xy.T
        return Sight(backdrop, {"x": x, "y": y, "scale": found.scale, "angle": found.angle})


@dataclass(frozen=True)
class Histogram(View):
    rows = "levels"

    levels: int = intensity.LEVELS

    def show(self, image: np.ndarray, backdrop: np.ndarray) -> Sight:
        counts = intensity.histogram(image, self.levels)
        return Sight(drawing.bar_chart(counts), {"level": np.arange(self.levels), "pixels": counts})


@dataclass(frozen=True)
class GaussianPyramid(View):
    levels: int | None = None
    min_size: int = pyramids.MIN_SIZE

    def show(self, image: np.ndarray, backdrop: np.ndarray) -> Sight:
        shown = drawing.stretch(image) if image.min() < 0 or image.max() > 1 else image
        return Sight(drawing.pyramid_picture(pyramids.gaussian_pyramid(shown, self.levels, self.min_size)))


@dataclass(frozen=True)
class LaplacianPyramid(GaussianPyramid):
    def show(self, image: np.ndarray, backdrop: np.ndarray) -> Sight:
        *details, smallest = pyramids.laplacian_pyramid(image, self.levels, self.min_size)
        return Sight(drawing.pyramid_picture([*map(drawing.stretch, details), smallest]))


VIEWS: dict[str, type[View]] = {
    "harris": Corners,
    "eigenvalues": Eigenvalues,
    "hough": Lines,
    "hough_space": HoughSpace,
    "sift": Keypoints,
    "histogram": Histogram,
    "gaussian_pyramid": GaussianPyramid,
    "laplacian_pyramid": LaplacianPyramid,
}


def _chain(specs: list[Spec]) -> tuple[list[Stage], View | None]:
    table: dict[str, type] = {**STAGES, **VIEWS}
    chain: list = [build(table, spec, spec["kind"] if spec["kind"] in table else "A stage") for spec in specs]
    for spec, stage in zip(specs, chain[:-1], strict=False):
        if isinstance(stage, View):
            raise InputError(f"{spec['kind']} gives no image for the next stage. Put it last.")
    return (chain[:-1], chain[-1]) if isinstance(chain[-1], View) else (chain, None)


def _run_stages(stages: list[Stage], image: np.ndarray) -> np.ndarray:
    if image.ndim == 3:
        return np.dstack([_run_stages(stages, image[..., channel]) for channel in range(3)])
    for stage in stages:
        image = stage(image)
    return image


def _picture_of(stages: list[Stage], result: np.ndarray) -> np.ndarray:
    keeps_greys = all(stage.keeps_greys() for stage in stages)
    return drawing.to_picture(result if keeps_greys else drawing.stretch(result))


def _edge_map(image: np.ndarray) -> np.ndarray:
    """Thin strokes of ones among zeros are an edge map already. Any other image goes through Canny."""
    marks = image == 1
    if (marks | (image == 0)).all():
        solid = marks[:-2, 1:-1] & marks[2:, 1:-1] & marks[1:-1, :-2] & marks[1:-1, 2:]
        if 2 * solid.sum() <= marks.sum():
            return marks
    return edges.canny(image)
