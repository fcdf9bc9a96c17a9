"""Segmentation masks among a data set's images.

A mask has a twin of the same name, and differs from it by a role: another folder, another suffix, or a word
more. Twins alone prove nothing, as monday/1.jpg and tuesday/1.jpg show, so a few of each role are opened.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from bovw.data.folders.walking import Route
from bovw.data.layout import PARTS, is_filler, words
from bovw.errors import InputError
from bovw.imaging.reading.decoding import read_image

_MASK_WORDS = r"masks?|seg|segs|segmentations?|gt|ground[ _-]?truths?|labels?|annotations?|trimaps?|mattes?"
_MASK_WORD = re.compile(rf"(?<![a-z])(?:{_MASK_WORDS})(?![a-z])")
# Looking for these first is ten times as fast.
_MASK_STARTS = ("mask", "seg", "gt", "ground", "label", "annotation", "trimap", "matte")
_ROLE_WORD = re.compile(rf"[\W_]*(?<![a-z])(?:{_MASK_WORDS}|images?|img)(?![a-z])[\W_]*")
_SAMPLES = 5
# A role with no telling name must have this share of the images, and few folders beside its own.
_LEAST_SHARE, _MOST_SIBLINGS = 0.1, 4
# In a mask, few pixels differ from their neighbours, and far fewer than in its image.
_MOST_EDGES, _EDGE_RATIO = 0.25, 3

#: A file that may be a mask, and the image that it would belong to.
Pair = tuple[Route, Route]
#: For each folder, its files by their names without the suffix.
Stems = dict[Route, dict[str, Route]]


def find_masks(root: Path, images: Sequence[Route]) -> dict[Route, str]:
    """Return the masks, each with the reason to leave it out. `images` are sorted."""
    stems: Stems = defaultdict(dict)
    by_suffix: dict[str, list[Pair]] = defaultdict(list)
    for folder, routes in groupby(images, lambda route: route[:-1]):
        own = stems[folder]
        for route in routes:
            if (twin := own.setdefault(route[-1].rpartition(".")[0] or route[-1], route)) is not route:
                by_suffix[route[-1].rpartition(".")[2]].append((route, twin))
                by_suffix[twin[-1].rpartition(".")[2]].append((twin, route))
    masks: dict[Route, str] = {}
    roles = {f"*.{suffix}": pairs for suffix, pairs in by_suffix.items()} | _by_word(stems, len(images))
    for role, pairs in roles.items():
        if _look_like_masks(root, pairs, named=bool(_MASK_WORD.search(role))):
            masks |= {mask: f"masks of the images beside them, named {role}" for mask, _ in pairs}
    folders = {folder: name for name, found in _mask_folders(root, stems, len(images)) for folder in found}
    if folders:
        masks |= {route: f"masks, in {folders[route[:-1]]}/" for route in images if route[:-1] in folders}
    return masks


def _by_word(stems: Stems, count: int) -> dict[str, list[Pair]]:
    """Pair 1_mask with 1, and mask_1 with image_1."""
    roles = defaultdict(list)
    for own in stems.values():
        text = "/".join(own).lower()
        named = any(start in text for start in _MASK_STARTS) and _MASK_WORD.search(text)
        plain = {_key(stem): own[stem] for stem in own if named and not _MASK_WORD.search(stem.lower())}
        for stem, route in own.items():
            if named and (word := _MASK_WORD.search(stem.lower())):
                if twin := plain.get(_key(stem)) or plain.get(_key(stem[: word.start()].rstrip("_-. "))):
                    roles[f"*{word[0]}*"].append((route, twin))
            elif (start := stem.rpartition("_")[0]) in own:
                roles[f"*{stem[len(start) :]}.*"].append((route, own[start]))
    least = _LEAST_SHARE * count
    return {role: pairs for role, pairs in roles.items() if _MASK_WORD.search(role) or len(pairs) >= least}


def _key(stem: str) -> str:
    return _ROLE_WORD.sub("", stem.lower())


def _mask_folders(root: Path, stems: Stems, count: int) -> Iterator[tuple[str, list[Route]]]:
    """Yield each name of folders that hold masks, with the folders of images in or under those."""
    siblings, roles = defaultdict(list), defaultdict(list)
    for folder in stems:
        for index, name in enumerate(folder):
            siblings[folder[:index], folder[index + 1 :]].append(folder)
            roles[name].append((folder, index))
    for name, places in roles.items():
        named = bool(_MASK_WORD.search(name.lower()))
        if not named and len(places) < 2:
            continue
        # A class of drawings looks like masks, but only a role recurs in several classes.
        parents = {_without_parts(folder[:index]) for folder, index in places}
        share = sum(len(stems[folder]) for folder, _ in places) / count
        if not named and (len(parents) < 2 or share < _LEAST_SHARE):
            continue
        # Unlike with_mask, this name says nothing else.
        bare = bool(_MASK_WORD.fullmatch(" ".join(words(name))))
        pairs, folders, beside_images = [], [], True
        for folder, index in places:
            # annotations/trimaps is one role.
            below = tuple(inner for inner in folder[index + 1 :] if not _MASK_WORD.fullmatch(inner.lower()))
            around = folder[:index], below if named else folder[index + 1 :]
            others = [other for other in siblings[around] if other != folder]
            if not named and len(others) > _MOST_SIBLINGS:
                continue
            others.sort(key=lambda other: not is_filler(other[index]))
            for other in filter(stems.__contains__, (*others, around[0] + around[1])):
                found = _twins(stems[folder], stems[other], named)
                beside_images &= bool(found) and len(other) == len(folder) and is_filler(other[index])
                if not found and bare and len(parents) > 1:  # They may be numbered apart from their images.
                    found = list(zip(stems[folder].values(), stems[other].values(), strict=False))
                if found:
                    pairs += found
                    folders.append(folder)
                    break
        if pairs and ((bare and beside_images) or _look_like_masks(root, pairs, named)):
            yield name, folders


def _without_parts(route: Route) -> Route:
    return tuple(name for name in route if PARTS.keys().isdisjoint(words(name)))


def _twins(own: dict[str, Route], other: dict[str, Route], named: bool) -> list[Pair]:
    """Pair the files of two folders by name, if at least half of the first's have a twin."""
    pairs = [(route, other[stem]) for stem, route in own.items() if stem in other]
    if named and len(pairs) < len(own):
        keyed = {_key(stem): route for stem, route in other.items()}
        pairs = [(route, keyed[key]) for stem, route in own.items() if (key := _key(stem)) in keyed]
    return pairs if 2 * len(pairs) >= len(own) else []


def _look_like_masks(root: Path, pairs: list[Pair], named: bool) -> bool:
    sample = pairs[:: math.ceil(len(pairs) / _SAMPLES)]
    votes = {True: 0, False: 0}
    for mask, image in sample:
        votes[_is_mask(root.joinpath(*mask), root.joinpath(*image), named)] += 1
        if 2 * max(votes.values()) > len(sample):
            break
    return votes[True] > votes[False]


def _is_mask(mask_file: Path, image_file: Path, named: bool) -> bool:
    try:
        mask = read_image(mask_file)
        if _edges(mask) > _MOST_EDGES:
            return False
        image = read_image(image_file)
    except InputError:
        return False
    if named:
        return _edges(mask) < _edges(image)
    return mask.shape == image.shape and _EDGE_RATIO * _edges(mask) < _edges(image)


def _edges(grey: np.ndarray) -> float:
    """The share of pixels that differ from the one on their left or the one above."""
    inner = grey[1:, 1:]
    return float(np.mean((inner != grey[1:, :-1]) | (inner != grey[:-1, 1:]))) if inner.size else 1.0
