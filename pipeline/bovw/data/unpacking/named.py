"""Data sets known by name: the shipped demo, and three that are downloaded or taken from the user's copy."""

import gzip
import math
import struct
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bovw.data.unpacking.archives import unpack
from bovw.data.unpacking.arrays import write_images
from bovw.data.unpacking.seals import content_key, make_once, seal
from bovw.errors import InputError, check_choice
from bovw.locations import shipped


@dataclass(frozen=True)
class Download:
    file_name: str
    url: str
    checksum: str


DOWNLOADS = {
    "scene15": [
        Download(
            "scene_categories.zip",
            "https://web.archive.org/web/20070829035029/"
            "http://www-cvr.ai.uiuc.edu/ponce_grp/data/scene_categories/scene_categories.zip",
            "md5:58828019197b2ad0a7efb472e7a85c2a",
        )
    ],
    "caltech101": [
        Download(
            "caltech-101.zip",
            "https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip?download=1",
            "sha256:331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91",
        )
    ],
    "fashion_mnist": [
        Download(name, f"http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/{name}", f"md5:{md5}")
        for name, md5 in [
            ("train-images-idx3-ubyte.gz", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
            ("train-labels-idx1-ubyte.gz", "25c81989df183df01b3e8a0aad5dffbe"),
            ("t10k-images-idx3-ubyte.gz", "bef4ecab320f06d8554ea6380940ec79"),
            ("t10k-labels-idx1-ubyte.gz", "bb300cfdad3c16e7a12a480ee83cd310"),
        ]
    ],
}
NAMES = ("demo", *DOWNLOADS)

FASHION_CLASSES = (
    *("t-shirt", "trouser", "pullover", "dress", "coat"),
    *("sandal", "shirt", "sneaker", "bag", "ankle_boot"),
)
_CALTECH_IMAGES = "101_ObjectCategories"
MAX_IDX_BYTES = 2**28
_UNSIGNED_BYTES = 8


def fetch(name: str, folder: Path, archive: Path | None = None) -> Path:
    """Return a path that `list_images` takes. Downloads and converted files are kept in `folder`.

    `archive` is the user's own copy, which saves the download; for fashion_mnist, a folder of IDX files.
    """
    check_choice("The data set", name, NAMES)
    if archive is not None:
        source = Path(archive).expanduser()
        if not source.exists():
            raise InputError(f"The copy of {name} at {source} does not exist. Check the path.")
    elif name == "demo":
        source = shipped("datasets") / "demo.zip"
    else:
        files = [_download(download, folder / name) for download in DOWNLOADS[name]]
        source = files[0] if len(files) == 1 else folder / name
    if name == "caltech101":
        return _caltech_images(source, folder / name)
    if name == "fashion_mnist":
        return _fashion_folders(source, folder / name)
    return source


def fashion_files(source: Path) -> dict[str, tuple[Path, Path]]:
    """Find the image file and the label file of each part, gzipped or not."""
    files = []
    for download in DOWNLOADS["fashion_mnist"]:
        stem = download.file_name.removesuffix(".gz")
        spellings = [source / name for name in (download.file_name, stem, stem.replace("-idx", ".idx"))]
        found = next(filter(Path.is_file, spellings), None)
        if found is None:
            raise InputError(f"{source} has no {download.file_name}. Give the folder of the four IDX files.")
        files.append(found)
    return {"train": (files[0], files[1]), "test": (files[2], files[3])}


def read_fashion(image_file: Path, label_file: Path) -> tuple[np.ndarray, np.ndarray]:
    images, labels = read_idx(image_file, rank=3), read_idx(label_file, rank=1)
    if len(images) != len(labels) or labels.max() >= len(FASHION_CLASSES):
        raise InputError(
            f"{label_file} does not give one of the {len(FASHION_CLASSES)} classes to each image of "
            f"{image_file.name}. Download both again."
        )
    return images, labels


def read_idx(path: Path, rank: int) -> np.ndarray:
    """Read an IDX file of bytes: two zero bytes, a type, a rank, big-endian sizes, then the values."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            if file.read(4) != bytes([0, 0, _UNSIGNED_BYTES, rank]):
                raise ValueError(f"it does not start as an array of bytes with {rank} axes does")
            shape = struct.unpack(f">{rank}I", file.read(4 * rank))
            size = math.prod(shape)
            if not 0 < size <= MAX_IDX_BYTES:
                raise ValueError(f"its shape {shape} is empty or over the limit of {MAX_IDX_BYTES >> 20} MB")
            values = file.read(size + 1)
        if len(values) != size:
            raise ValueError(f"its length does not fit its shape {shape}")
    except (ValueError, OSError, EOFError, zlib.error, struct.error) as error:
        raise InputError(f"Cannot read the IDX file {path}: {error}. Download it again.") from error
    return np.frombuffer(values, np.uint8).reshape(shape)


def _download(download: Download, folder: Path) -> Path:
    import pooch

    path = folder / download.file_name
    if path.is_symlink() or path.exists():
        algorithm, _, checksum = download.checksum.partition(":")
        if not path.is_file() or pooch.file_hash(str(path), algorithm) != checksum:
            raise InputError(
                f"{path} lies where a download goes, but is not the published file. Move it away. "
                "If it is your copy of the data set, give it as dataset.archive."
            )
        return path
    folder.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(download.url, download.checksum, path.name, folder, progressbar=sys.stderr.isatty())
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "does not match" in str(error) else str(error)
        raise InputError(
            f"Cannot download {download.url}: {cause}. Try again, or get the file another way and give it "
            "as dataset.archive."
        ) from error
    seal(path, path)
    return path


def _caltech_images(source: Path, folder: Path) -> Path:
    """The published zip holds the images as a second archive, beside their annotations."""
    if source.is_file():
        source = unpack(source, folder)
    inner = [path for depth in ("", "*/") for path in sorted(source.glob(f"{depth}{_CALTECH_IMAGES}*"))]
    return inner[0] if inner else source


def _fashion_folders(source: Path, folder: Path) -> Path:
    files = fashion_files(source)

    def write(partial: Path) -> None:
        for part, pair in files.items():
            images, labels = read_fashion(*pair)
            names = [f"{FASHION_CLASSES[label]}/{index:05}.png" for index, label in enumerate(labels)]
            write_images(partial / part, names, images[..., None])

    return make_once(folder / content_key(*files["train"], *files["test"]), write)
