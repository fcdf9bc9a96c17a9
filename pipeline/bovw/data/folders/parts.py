"""Which folders of a tree only wrap the data set, which are parts of a split, and which may be classes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bovw.data.folders.walking import Route
from bovw.data.layout import PARTS, Ambiguous, Layout, is_filler, setting, some, words

#: The part of each folder that is one, by its name.
PartOf = dict[str, str]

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


#: By the route of each folder of images.
Places = dict[Route, Place]
#: Why a folder's images are left out.
Reasons = dict[Route, str]


@dataclass
class Folder:
    """A folder that has images in or under it."""

    route: Route
    #: How many images lie directly in it, and how many in all.
    loose: int = 0
    total: int = 0
    children: dict[str, "Folder"] = field(default_factory=dict)

    @property
    def is_flat(self) -> bool:
        """Whether most of its images lie directly in it, as in a class folder."""
        return 2 * self.loose > self.total

    def filled(self) -> Iterator["Folder"]:
        """Yield the folders, from this one down, in which images lie directly."""
        if self.loose:
            yield self
        for child in self.children.values():
            yield from child.filled()


def divide(images: Iterable[Route], layout: Layout, shown: Path) -> tuple[Places, Reasons]:
    """Place each folder of images, or leave it out. Any other holds strays. `shown` is for messages."""
    root = _tree(images)
    top = _unwrapped(root, layout)
    left_out = {}
    for folder in root.filled():
        if folder.route[: len(top.route)] != top.route[: len(folder.route)]:
            left_out[folder.route] = f"outside {'/'.join(top.route)}/, which holds the data set"
    parts = _top_parts(top, layout)
    if not parts:
        if _is_doubtful(top, _named_like_parts(top, layout)):
            raise _class_or_part(top, layout, shown.joinpath(*top.route))
        places = _place_without_top_parts(top, layout)
        unplaced = [own.route for own in top.filled() if own is not top and own.route not in places]
        return places, left_out | dict.fromkeys(unplaced, "in none of the class's parts")
    classes = _loose_classes(top, parts)
    places = _place_parts(top, parts, set(classes))
    for name in top.children.keys() - parts.keys():
        child, path = top.children[name], "/".join((*top.route, name))
        for folder in child.filled():
            if name in classes:
                places[folder.route] = Place("train", top.route, _levels(top, folder))
            elif _is_unlabelled(name) and not _share_classes(top, parts, [name]):
                left_out[folder.route] = f"no label in {path}/"
            elif not child.is_flat:
                hint = f"{setting('parts.test', name)} would test on it"
                left_out[folder.route] = f"{path}/ is not a part ({hint})"
    return places, left_out


def _tree(images: Iterable[Route]) -> Folder:
    root = Folder(())
    for route, count in Counter(image[:-1] for image in images).items():
        folder = root
        for name in route:
            folder.total += count
            folder = folder.children.setdefault(name, Folder((*folder.route, name)))
        folder.total += count
        folder.loose = count
    return root


def _levels(above: Folder, folder: Folder) -> tuple[int, ...]:
    return tuple(range(len(above.route), len(folder.route)))


def _is_plain(name: str) -> bool:
    """`test` and `training_set` can only be parts, but `test_tube` may be a class."""
    return bool(words(name)) and PARTS.keys() >= set(words(name))


def _is_unlabelled(name: str) -> bool:
    return not _UNLABELLED.isdisjoint(words(name))


def _unwrapped(top: Folder, layout: Layout) -> Folder:
    """Go down through the folders that only wrap the data set, as the top folder of an archive does."""
    with_parts = [child for child in top.children.values() if any(map(layout.part_of, child.children))]
    if len(with_parts) == 1 and _is_split(with_parts[0], layout):
        beside_a_part = len(top.children) > 1 and any(map(layout.part_of, top.children))
        return top if beside_a_part else _unwrapped(with_parts[0], layout)
    if len(top.children) == 1:
        ((name, child),) = top.children.items()
        if not _is_plain(name) and not child.is_flat:
            return _unwrapped(child, layout)
    return top


def _is_split(top: Folder, layout: Layout) -> bool:
    parts = _top_parts(top, layout)
    return len(set(parts.values())) > 1 and not _are_flat(top, parts)


def _top_parts(top: Folder, layout: Layout) -> PartOf:
    """Return the folders that are parts, because a setting names one or their names and shape tell."""
    parts = _named_like_parts(top, layout)
    chosen = parts.keys() & layout.parts.names()
    if not chosen and not _are_parts(top, parts):
        return {}
    # Beside "train", a "train_augmented" is something else.
    exact = {part for name, part in parts.items() if name.lower() in PARTS and name not in chosen}
    return {name: part for name, part in parts.items() if part not in exact or name.lower() in PARTS}


def _named_like_parts(top: Folder, layout: Layout) -> PartOf:
    """Beside a training part, "eval" is the test part, or val if there is a test part already."""
    parts = {name: part for name in top.children if (part := layout.part_of(name))}
    spare = "val" if "test" in parts.values() else "test"
    if "train" in parts.values() and spare not in parts.values() and getattr(layout.parts, spare) is None:
        return {name: spare for name in top.children if words(name) in _EVALUATION} | parts
    return parts


def _are_parts(top: Folder, parts: PartOf) -> bool:
    """Say whether folders that are named like parts are parts, and no classes."""
    plain, others = _plain_ones(parts), _others(top, parts)
    if len(plain) == len(parts) and not others:
        return True
    # seg_train and seg_test are alike. train_station and test_tube are not.
    rests = {tuple(word for word in words(name) if word not in PARTS) for name in parts.keys() - plain}
    alike = not rests or (len(rests) == 1 and not plain)
    several = len(set(parts.values())) > 1
    if _are_flat(top, parts):  # Beside "bus" and "car", a folder of images called "train" is a class.
        return several and alike and len(others) <= 1
    if not several:
        return not others and (alike or bool(plain))
    if len({parts[name] for name in plain}) > 1:
        return True
    classes = [label for name in parts for label in top.children[name].children]
    repeated = len(classes) > len(set(classes))
    return (alike or repeated) and len(others) <= len(parts)


def _is_doubtful(top: Folder, parts: PartOf) -> bool:
    """Say whether a lone part, beside folders of other names, could as well be a class."""
    plain, others = _plain_ones(parts), _others(top, parts)
    if len(plain) == len(parts) and _loose_classes(top, parts):
        return True
    if _are_flat(top, parts) or len(set(parts.values())) > 1 or not others:
        return False
    return bool(plain) or _share_classes(top, parts, others)


def _plain_ones(parts: PartOf) -> list[str]:
    return [name for name in parts if _is_plain(name) or words(name) in _EVALUATION]


def _others(top: Folder, parts: PartOf) -> list[str]:
    return [name for name in top.children if name not in parts and not _is_unlabelled(name)]


def _are_flat(top: Folder, names: Iterable[str]) -> bool:
    return all(top.children[name].is_flat for name in names)


def _loose_classes(top: Folder, parts: PartOf) -> list[str]:
    """Return the class folders that stand beside a test part, where there is no folder for training."""
    others = _others(top, parts)
    return others if set(parts.values()) == {"test"} and len(others) > 1 and _are_flat(top, others) else []


def _share_classes(top: Folder, parts: PartOf, others: list[str]) -> bool:
    classes = {label for name in parts for label in top.children[name].children}
    return len(others) <= 2 and any(len(classes & top.children[name].children.keys()) > 1 for name in others)


def _class_or_part(top: Folder, layout: Layout, shown: Path) -> Ambiguous:
    name = min(filter(layout.part_of, top.children), key=lambda name: (not _is_plain(name), name))
    part, others = layout.part_of(name), sorted(name for name in top.children if not layout.part_of(name))
    wanted = "test" if part == "train" else "train"
    readings = {setting(f"parts.{part}", "[]"): f"the classes are {some(top.children)}"}
    for other in others[:3]:
        if not top.children[other].is_flat:
            readings[setting(f"parts.{wanted}", other)] = f"{other}/ is the {wanted} part"
    meaning = f"only {name}/ is used"
    if _loose_classes(top, {name: str(part)}):
        meaning = f"{name}/ is the test part, and the classes are {some(others)}"
    return Ambiguous(
        f"In {shown}, the folder {name!r} could be a class or a part of a split, since it stands beside "
        f"{others[0]!r}.",
        readings | {setting(f"parts.{part}", name): meaning},
    )


def _place_without_top_parts(top: Folder, layout: Layout) -> Places:
    """Each class may hold its own parts, as in cats/train."""
    in_parts, count, all_plain = {}, 0, True
    for folder in top.filled():
        levels = _levels(top, folder)
        if at := next((at for at in levels[1:] if layout.part_of(folder.route[at])), None):
            name, others = folder.route[at], tuple(level for level in levels if level != at)
            in_parts[folder.route] = Place(layout.part_of(name), top.route, others)
            count += folder.loose
            all_plain &= _is_plain(name)
    several = len({place.part for place in in_parts.values()}) > 1
    if count == top.total - top.loose:
        divided = several or all_plain
    else:
        trained = {route[len(top.route)] for route, place in in_parts.items() if place.part == "train"}
        divided = several and trained == top.children.keys() and 2 * count > top.total
    if divided and in_parts:
        return in_parts
    return {folder.route: Place(None, top.route, _levels(top, folder)) for folder in top.filled()}


def _place_parts(top: Folder, parts: PartOf, trained: set[str]) -> Places:
    """`trained` holds the classes that are known to train, and gains those of the training part."""
    below = [top.children[name].children for name in parts]
    certain = set().union(*(names for names in below if len(names) > 1))
    places = {}
    for name in sorted(parts, key=lambda name: parts[name] != "train"):
        held_out = parts[name] != "train" and bool(trained)
        inner = _unwrapped_part(top.children[name], trained if held_out else certain, held_out)
        classes = set(inner.children)
        if held_out:
            alone = len(classes) == 1 and len(trained) > 1
            classes = {own for own in classes if own in trained or not (alone or _is_no_class(own, name))}
        elif parts[name] == "train":
            trained |= classes
        for folder in inner.filled():
            in_class = folder is not inner and folder.route[len(inner.route)] in classes
            levels = _levels(inner, folder) if in_class else ()
            places[folder.route] = Place(parts[name], (*top.route, name), levels)
    return places


def _is_no_class(name: str, part_name: str) -> bool:
    return name == part_name or is_filler(name) or _is_plain(name) or _is_unlabelled(name)


def _unwrapped_part(part: Folder, classes: set[str], held_out: bool) -> Folder:
    """Go down through the folders between a part and its classes, as in seg_train/seg_train/forest."""
    while len(part.children) == 1 and not part.is_flat:
        ((name, child),) = part.children.items()
        if child.is_flat or name in classes:
            break
        if held_out and not _is_no_class(name, "") and classes.isdisjoint(child.children):
            break
        part = child
    return part


def parts_in_names(classes: set[str], layout: Layout) -> dict[str, tuple[str, str]]:
    """Return the class and part of folders such as cats_train and cats_test, if all of them are such."""
    part_word = re.compile(rf"^({'|'.join(PARTS)})[\W_]+|[\W_]+({'|'.join(PARTS)})$", re.IGNORECASE)
    found = {name: (part_word.sub("", name, 1), part) for name in classes if (part := layout.part_of(name))}
    labels = {label for label, _ in found.values()}
    return found if len(found) == len(classes) > len(labels) > 1 else {}
