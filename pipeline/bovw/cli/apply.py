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
from pathlib import Path

from bovw.errors import InputError
from bovw.files import atomic, write_csv
from bovw.overwriting import check_outputs, check_suffix
from bovw.specs import parse_stage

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
    import numpy as np

    from bovw.cli.apply_views import picture_of, read_chain, run_stages
    from bovw.cli.pictures import PICTURE_SUFFIXES, write_picture
    from bovw.imaging.reading.decoding import read_image

    stages, view = read_chain(arguments.stages)
    names = [parse_stage(text)["kind"] for text in arguments.stages]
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
    result = run_stages(stages, original)
    sight = None
    if view:
        # Marks go on the original, unless a stage has changed its size.
        backdrop = picture_of([], original) if result.shape == original.shape else picture_of(stages, result)
        try:
            sight = view.show(result if result.ndim == 2 else result.mean(axis=2), backdrop)
        except InputError as error:
            raise InputError(f"{names[-1]}: {error}") from None
    if sight and table:
        write_csv(table, list(sight.table), zip(*sight.table.values(), strict=True))
        print(f"{len(next(iter(sight.table.values())))} {rows}: {table}")
    if output.suffix.lower() == _VALUES_SUFFIX:
        with atomic(output) as partial, partial.open("wb") as file:
            np.save(file, result)
    else:
        write_picture(output, sight.picture if sight else picture_of(stages, result))
    what = "Picture" if sight else f"Values from {result.min():.4g} to {result.max():.4g}"
    print(f"{what}: {output}")
