"""Walking a folder tree, and telling its images from its other files."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from bovw.errors import InputError

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".pfm", ".avif", ".heic", ".heif", ".hif"),
    *(".dcm", ".dicom", ".dic", ".ima", ".jp2", ".j2k", ".j2c", ".jpx", ".jpf"),
    *(".btf", ".tf8", ".tf2", ".gtif", ".gtiff", ".geotiff", ".lsm", ".stk"),
)
_UNREAD_FORMATS = {
    "camera RAW": ".3fr .arw .cr2 .cr3 .crw .dng .erf .kdc .mrw .nef .nrw .orf .pef .raf .rw2 .srw .x3f",
    "Zeiss CZI": ".czi",
    "Nikon ND2": ".nd2",
    "Leica LIF": ".lif",
    "Olympus": ".oib .oif .oir .vsi",
    "Imaris": ".ims",
    "whole-slide": ".svs .ndpi .mrxs .scn",
    "MRC": ".mrc",
    "DigitalMicrograph": ".dm3 .dm4",
    "NIfTI": ".nii",
    "NRRD": ".nrrd",
    "MetaImage": ".mha .mhd",
    "FITS": ".fits .fit .fts",
    "OpenEXR": ".exr",
    "Photoshop": ".psd .psb",
    "GIMP": ".xcf",
    "JPEG XL": ".jxl",
    "JPEG XR": ".jxr .wdp",
    "SVG": ".svg .svgz",
    "PostScript": ".eps",
    "Targa": ".tga",
    "PCX": ".pcx",
    "DirectDraw": ".dds",
    "video": ".mp4 .mov .avi .mkv .webm",
}
_UNREAD = {suffix: name for name, suffixes in _UNREAD_FORMATS.items() for suffix in suffixes.split()}
_SYSTEM_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}

# The names that lead from the root to a file or folder.
Route = tuple[str, ...]


@dataclass(frozen=True)
class Tree:
    images: list[Route] = field(default_factory=list)
    folders: list[Route] = field(default_factory=list)
    ignored: list[Route] = field(default_factory=list)
    #: Pictures in a format that is not read, each with the reason.
    unread: dict[Route, str] = field(default_factory=dict)


def walk(root: Path) -> Tree:
    """List everything under `root` in the order of its names, following links but not their loops."""
    tree = Tree()
    pending: list[tuple[str, Route, tuple[str, ...]]] = [(_real(root), (), ())]
    while pending:
        real, route, above = pending.pop()
        if any(ancestor.startswith(real) for ancestor in above):
            tree.ignored.append(route)
            continue
        tree.folders.append(route)
        try:
            entries = list(os.scandir(real))
        except OSError as error:
            raise InputError(f"Cannot list {real}: {error.strerror}. Mend it, or move it away.") from error
        for entry in entries:
            inner = (*route, entry.name)
            broken = entry.is_symlink() and not os.path.exists(entry)  # noqa: PTH110  It never raises.
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                tree.ignored.append(inner)
            elif not broken and entry.is_dir():
                # On Windows, a junction leads elsewhere without being a link.
                plain = not entry.is_symlink() and os.name != "nt"
                pending.append((entry.path + os.sep if plain else _real(entry), inner, (*above, real)))
            # A broken link stays, to be reported. A pipe would never finish being read.
            elif not (broken or entry.is_file()):
                tree.ignored.append(inner)
            elif entry.name.lower().endswith(IMAGE_SUFFIXES) or _is_bare_dicom(entry):
                tree.images.append(inner)
            elif reason := why_unread(entry.name):
                tree.unread[inner] = reason
            else:
                tree.ignored.append(inner)
    tree.images.sort()
    return tree


def why_unread(name: str) -> str | None:
    """Name the format of a file, if its suffix is that of a well-known one that is not read."""
    _, dot, suffix = name.lower().removesuffix(".gz").rpartition(".")
    if found := _UNREAD.get(dot + suffix):
        return f"bovw does not read {found} files (export them as TIFF or PNG)"
    return None


def _is_bare_dicom(entry: os.DirEntry[str]) -> bool:
    """Scanners name their files IM0001, or by a number with dots. DICOMDIR is their index."""
    _, dot, suffix = entry.name.rpartition(".")
    if (dot and not suffix.isdigit()) or entry.name.upper() == "DICOMDIR":
        return False
    try:
        with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def _real(folder: os.PathLike[str]) -> str:
    return os.path.realpath(folder).rstrip(os.sep) + os.sep
