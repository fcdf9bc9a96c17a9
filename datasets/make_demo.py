"""Make demo.zip from Fashion-MNIST: the first images of each class, as PNG files in class folders.

python datasets/make_demo.py FOLDER_OF_THE_FOUR_IDX_FILES
"""

import argparse
import io
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from bovw.data.unpacking.named import FASHION_CLASSES, fashion_files, read_fashion
from bovw.files import atomic

PER_CLASS = {"train": 150, "test": 50}


def make_demo(source: Path, target: Path) -> None:
    with atomic(target) as partial, zipfile.ZipFile(partial, "w") as archive:
        for part, files in fashion_files(source).items():
            images, labels = read_fashion(*files)
            for label, name in enumerate(FASHION_CLASSES):
                for index in np.flatnonzero(labels == label)[: PER_CLASS[part]]:
                    png = io.BytesIO()
                    Image.fromarray(images[index]).save(png, "PNG", optimize=True)
                    # A bare ZipInfo has a fixed date, so the same images give the same archive.
                    archive.writestr(zipfile.ZipInfo(f"{part}/{name}/{index:05}.png"), png.getvalue())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder of the four IDX files")
    make_demo(parser.parse_args().source, Path(__file__).with_name("demo.zip"))
