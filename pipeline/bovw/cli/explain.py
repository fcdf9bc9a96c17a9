"""Show where in an image a model finds its evidence for a class.

The picture has the image beside its heat map: red speaks for the class, and blue against it. For word
histograms under any kernel but RBF the map is exact. For other models it shows how far the score falls when
a region is left out.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from bovw.cli.models import add_model, load_model
from bovw.files import atomic
from bovw.overwriting import check_outputs, check_suffix
from bovw.results.tables import percent, printable

_SMALLEST_SIDE = 384


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("image", type=Path, metavar="IMAGE")
    parser.add_argument("--label", "--class", metavar="CLASS", help="the class (default: the predicted one)")
    parser.add_argument("-o", "--output", type=Path, help="the PNG picture (default: IMAGE-explained.png)")


def main(arguments: argparse.Namespace) -> None:
    output = arguments.output or Path(f"{arguments.image.stem}-explained.png")
    check_suffix(output, (".png",))
    check_outputs([output], [arguments.image, arguments.model])
    found = load_model(arguments).explain(arguments.image, arguments.label)
    picture = Image.fromarray(np.hstack([(255 * found.image).round().astype(np.uint8), found.overlay()]))
    if (factor := _SMALLEST_SIDE / max(found.heat.shape)) > 1:
        picture = ImageOps.scale(picture, factor)
    with atomic(output) as partial:
        picture.save(partial)
    print(f"{printable(found.label)}: confidence {percent(found.confidence)}, score {found.score:.4g}")
    if found.exact:
        print(f"The map is exact: score = its sum ({found.heat.sum():.4g}) + the bias ({found.bias:.4g}).")
    else:
        print("The map is approximate: it shows how far the score falls when a region is left out.")
    print(f"Red speaks for the class, and blue against it: {printable(str(output))}")
