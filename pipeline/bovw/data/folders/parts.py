"""Which folders of a tree only wrap the data set, which are parts of a split, and which may be classes."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bovw.data.folders.walking import Route
from bovw.data.layout import PARTS, Ambiguous, Layout, is_filler, setting, some, words

#: How many images lie directly in each folder that has some.
Folders = Mapping[Route, int]

_UNLABELLED = {"pred", "predict", "prediction", "predictions", "inference", "unlabeled", "unlabelled"}
_EVALUATION = (("eval",), ("evaluation",))


@dataclass(frozen=True)
class Place:
    """Where a folder of images stands in the data set."""

    part: str | None
    #: The folder of its part, or of the whole data set.
    top: Route
    #: The positions in its route of the folders that may be classes, from the top down.
    levels: tuple[int, ...]


@dataclass(frozen=True)
class Division:
    places: dict[Route, Place] = field(default_factory=dict)
    #: Why a folder's images are left out. Those of a folder that is in neither mapping are strays.
    left_out: dict[Route, str] = field(default_factory=dict)


def divide(folders: Folders, layout: Layout, shown: Path) -> Division:
    """Place each folder of images. `shown` is the data set's path, for messages."""
    division, top = Division(), _wrapper(folders, layout)
    children = _children(folders, top)
    for route in folders:
        if route[: len(top)] != top and route != top[: len(route)]:
            division.left_out[route] = f"outside {'/'.join(top)}/, which holds the data set"
    parts = _top_parts(children, layout)
    if parts is None:
        raise _class_or_part(children, layout, shown.joinpath(*top))
    if not parts:
        _place_without_top_parts(division, _below(folders, top), top, layout)
        return division
    classes = _loose_classes(children, parts)
    for name in classes:
        for route in children[name]:
            levels = tuple(range(len(top), len(top) + 1 + len(route)))
            division.places[(*top, name, *route)] = Place("train", top, levels)
    _place_parts(division, children, parts, top, set(classes))
    for name in children.keys() - parts.keys() - classes:
        folder = "/".join((*top, name))
        if _is_unlabelled(name) and not _share_classes(children, parts, [name]):
            reason = f"no label in {folder}/"
        elif not _is_flat(children[name]):
            reason = f"{folder}/ is not a part ({setting('parts.test', name)} would test on it)"
        else:
            continue
        division.left_out.update({(*top, name, *route): reason for route in children[name]})
    return division


def _loose_classes(children: dict[str, Folders], parts: dict[str, str]) -> set[str]:
    """Return the class folders that stand beside a test part, where there is no folder for training."""
    others = {name for name in children if name not in parts and not _is_unlabelled(name)}
    flat = all(_is_flat(children[name]) for name in others)
    return others if flat and len(others) > 1 and set(parts.values()) == {"test"} else set()


def _below(folders: Folders, top: Route) -> Folders:
    return {route[len(top) :]: count for route, count in folders.items() if route[: len(top)] == top}


def _children(folders: Folders, top: Route = ()) -> dict[str, Folders]:
    children: dict[str, dict[Route, int]] = defaultdict(dict)
    for route, count in _below(folders, top).items():
        if route:
            children[route[0]][route[1:]] = count
    return dict(children)


def _is_flat(folder: Folders) -> bool:
    """Say whether most of a folder's images lie directly in it, as in a class folder."""
    return 2 * folder.get((), 0) > sum(folder.values())


def _is_plain(name: str) -> bool:
    """`test` and `training_set` can only be parts, but `test_tube` may be a class."""
    return bool(found := words(name)) and PARTS.keys() >= set(found)


def _is_unlabelled(name: str) -> bool:
    return not _UNLABELLED.isdisjoint(words(name))


def _wrapper(folders: Folders, layout: Layout) -> Route:
    """Return the folders that only wrap the data set, as the top folder of an archive does."""
    top: Route = ()
    while True:
        children = _children(folders, top)
        inner = {name: _children(folder) for name, folder in children.items()}
        with_parts = [name for name in children if any(map(layout.part_of, inner[name]))]
        if len(with_parts) == 1 and _is_split(inner[with_parts[0]], layout):
            if len(children) > 1 and any(map(layout.part_of, children)):
                return top
            top = (*top, with_parts[0])
        elif len(children) == 1 and not any(_is_plain(name) or _is_flat(children[name]) for name in children):
            top = (*top, *children)
        else:
            return top


def _is_split(children: dict[str, Folders], layout: Layout) -> bool:
    parts = _top_parts(children, layout) or {}
    return len(set(parts.values())) > 1 and not all(_is_flat(children[name]) for name in parts)


def _top_parts(children: dict[str, Folders], layout: Layout) -> dict[str, str] | None:
    """Return the part of each folder that is one, or None if a folder could be a class or a part."""
    parts = {name: part for name in children if (part := layout.part_of(name))}
    chosen = {name for names in vars(layout.parts).values() for name in names or ()} & parts.keys()
    if "train" in parts.values():
        spare = "val" if "test" in parts.values() else "test"
        if spare not in parts.values() and getattr(layout.parts, spare) is None:
            parts |= {name: spare for name in children if words(name) in _EVALUATION and name not in parts}
    others = [name for name in children if name not in parts and not _is_unlabelled(name)]
    plain = [name for name in parts if _is_plain(name) or words(name) in _EVALUATION]
    rests = {tuple(word for word in words(name) if word not in PARTS) for name in parts.keys() - plain}
    alike = not rests or (len(rests) == 1 and not plain)
    several = len(set(parts.values())) > 1
    if chosen or (len(plain) == len(parts) and not others):
        certain = True
    elif len(plain) == len(parts) and _loose_classes(children, parts):
        return None
    elif all(_is_flat(children[name]) for name in parts):
        # Beside "bus" and "car", a folder of images called "train" is a class.
        certain = several and alike and len(others) <= 1
    elif several:
        classes = [set(_children(children[name])) for name in parts]
        repeated = sum(map(len, classes)) > len(set().union(*classes))
        certain = len({parts[name] for name in plain}) > 1 or (
            (alike or repeated) and len(others) <= len(parts)
        )
    elif others and (plain or _share_classes(children, parts, others)):
        return None
    else:
        certain = not others and (alike or bool(plain))
    if not certain:
        return {}
    # Beside "train", a "train_augmented" is something else.
    exact = {parts[name] for name in parts if name.lower() in PARTS and name not in chosen}
    return {name: part for name, part in parts.items() if part not in exact or name.lower() in PARTS}


def _share_classes(children: dict[str, Folders], parts: dict[str, str], others: list[str]) -> bool:
    classes = {label for name in parts for label in _children(children[name])}
    return len(others) <= 2 and any(len(classes & _children(children[name]).keys()) > 1 for name in others)


def _class_or_part(children: dict[str, Folders], layout: Layout, shown: Path) -> Ambiguous:
    name = min(filter(layout.part_of, children), key=lambda name: (not _is_plain(name), name))
    part, others = layout.part_of(name), sorted(name for name in children if not layout.part_of(name))
    wanted = "test" if part == "train" else "train"
    readings = {setting(f"parts.{part}", "[]"): f"the classes are {some(children)}"}
    for other in others[:3]:
        if not _is_flat(children[other]):
            readings[setting(f"parts.{wanted}", other)] = f"{other}/ is the {wanted} part"
    if _loose_classes(children, {name: str(part)}):
        readings[setting("parts.test", name)] = (
            f"{name}/ is the test part, and the classes are {some(others)}"
        )
    else:
        readings[setting(f"parts.{part}", name)] = f"only {name}/ is used"
    return Ambiguous(
        f"In {shown}, the folder {name!r} could be a class or a part of a split, since it stands beside "
        f"{others[0]!r}.",
        readings,
    )


def _place_without_top_parts(division: Division, inside: Folders, top: Route, layout: Layout) -> None:
    """Each class may hold its own parts, as in cats/train."""
    found = {}
    for route in inside:
        positions = [index for index, name in enumerate(route) if index and layout.part_of(name)]
        if positions:
            found[route] = positions[0], layout.part_of(route[positions[0]])
    tops = {route[0] for route in inside if route}
    several = len({part for _, part in found.values()}) > 1
    trained = {route[0] for route, (_, part) in found.items() if part == "train"}
    if len(found) == len(inside) - (() in inside):
        divided = several or all(_is_plain(route[index]) for route, (index, _) in found.items())
    else:
        divided = (
            several and trained == tops and 2 * sum(map(inside.__getitem__, found)) > sum(inside.values())
        )
    for route in inside:
        levels = tuple(range(len(top), len(top) + len(route)))
        if not (divided and found):
            division.places[(*top, *route)] = Place(None, top, levels)
        elif route in found:
            index, part = found[route]
            division.places[(*top, *route)] = Place(part, top, levels[:index] + levels[index + 1 :])
        elif route:
            division.left_out[(*top, *route)] = "in none of the class's parts"


def _place_parts(
    division: Division, children: dict[str, Folders], parts: dict[str, str], top: Route, trained: set[str]
) -> None:
    """`trained` holds the classes that are known to train, and gains those of the training part."""
    tops = [set(_children(children[name])) for name in parts]
    certain = set().union(*(names for names in tops if len(names) > 1))
    for name in sorted(parts, key=lambda name: parts[name] != "train"):
        held_out = parts[name] != "train" and bool(trained)
        inner = _part_wrapper(children[name], trained if held_out else certain, held_out)
        inside = _below(children[name], inner)
        classes, start = set(_children(inside)), len(top) + 1 + len(inner)
        if held_out:
            alone = len(classes) == 1 and len(trained) > 1
            classes = {own for own in classes if own in trained or not (alone or _is_no_class(own, name))}
        elif parts[name] == "train":
            trained |= classes
        for route in inside:
            levels = tuple(range(start, start + len(route))) if route and route[0] in classes else ()
            division.places[(*top, name, *inner, *route)] = Place(parts[name], (*top, name), levels)


def _is_no_class(name: str, part_name: str) -> bool:
    return name == part_name or is_filler(name) or _is_plain(name) or _is_unlabelled(name)


def _part_wrapper(part: Folders, classes: set[str], held_out: bool) -> Route:
    """Return the folders between a part and its classes, as in seg_train/seg_train/forest."""
    inner: Route = ()
    while len(children := _children(part, inner)) == 1 and not _is_flat(_below(part, inner)):
        ((name, folder),) = children.items()
        if _is_flat(folder) or name in classes:
            break
        if held_out and not _is_no_class(name, "") and classes.isdisjoint(_children(folder)):
            break
        inner = (*inner, name)
    return inner


def parts_in_names(classes: set[str], layout: Layout) -> dict[str, tuple[str, str]]:
    """Return the class and part of folders such as cats_train and cats_test, if all of them are such."""
    part_word = re.compile(rf"^({'|'.join(PARTS)})[\W_]+|[\W_]+({'|'.join(PARTS)})$", re.IGNORECASE)
    found = {name: (part_word.sub("", name, 1), part) for name in classes if (part := layout.part_of(name))}
    labels = {label for label, _ in found.values()}
    return found if len(found) == len(classes) > len(labels) > 1 else {}
