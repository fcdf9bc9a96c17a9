"""A tree of images to its classes and parts, from the names of its folders or else of its files."""

from collections import Counter, defaultdict
from pathlib import Path

from bovw.data.folders.name_labels import infer_pattern, read_names, summary_of
from bovw.data.folders.parts import Place, Places, divide, parts_in_names
from bovw.data.folders.walking import Route, Tree
from bovw.data.layout import Ambiguous, Item, Layout, Listing, composed, counted, is_filler, setting, some
from bovw.errors import InputError

#: The label, part and group of each image that has a label.
Labels = dict[Route, tuple[str, str | None, str | None]]


def list_class_folders(root: Path, tree: Tree, layout: Layout, shown: Path) -> Listing:
    """Label `tree.images`. `shown` is the path that the user gave, for messages."""
    places, reasons = divide(tree.images, layout, shown)
    placed = [route for route in tree.images if route[:-1] in places]
    classes = _classes(places, layout.level or 1)
    names, pattern = set(classes.values()), layout.pattern
    if pattern is None and layout.level is None and (len(names) < 2 or all(map(is_filler, names))):
        trained = [route for route in placed if places[route[:-1]].part == "train"]
        pattern = _inferred_pattern(trained or placed, names, layout, shown)
    others = {} if pattern else _other_levels(places, names, layout, shown)
    if pattern is None:
        labels, reading = _by_folders(placed, places, classes, others, layout)
    else:
        labels, reading = _by_names(placed, places, pattern, shown)
    filled = {(route[:-1], part) for route, (_, part, _) in labels.items()}
    labelled = {(places[folder].top, part) for folder, part in filled}
    left_out, strays = [], list(tree.ignored)
    for route in tree.images:
        if route in labels:
            continue
        place = places.get(route[:-1])
        if place and place.part and (place.top, place.part) not in labelled:
            left_out.append((route, f"no label in {'/'.join(place.top) or place.part}/"))
        elif place and pattern:
            left_out.append((route, "the name does not fit the pattern"))
        elif reason := reasons.get(route[:-1]):
            left_out.append((route, reason))
        else:
            strays.append(route)
    paths = {folder: root.joinpath(*folder) for folder in places}
    return Listing(
        root,
        tuple(Item(paths[route[:-1]] / route[-1], "/".join(route), *own) for route, own in labels.items()),
        ignored=tuple(sorted(map("/".join, strays))),
        empty_classes=() if pattern else _empty_classes(tree, places, layout.level or 1, labels),
        reading=(*reading, *_part_folders(labelled)),
        left_out=tuple(("/".join(route), reason) for route, reason in left_out),
        other_levels=bool(others),
    )


def _position(place: Place, level: int) -> int:
    """An image that lies less deep than the level has the last folder that there is."""
    depth = len(place.levels)
    return place.levels[min(level, depth) - 1 if level > 0 else max(level, -depth)]


def _classes(places: Places, level: int) -> dict[Route, str]:
    return {folder: composed(folder[_position(own, level)]) for folder, own in places.items() if own.levels}


def _inferred_pattern(routes: list[Route], names: set[str], layout: Layout, shown: Path) -> str | None:
    """Look at the file names, as the folders' `names` give no two classes."""
    has_class = len(names) > 1 or any(not (is_filler(name) or layout.part_of(name)) for name in names)
    try:
        pattern = infer_pattern(routes, shown) if routes else None
    except Ambiguous:
        if not has_class:
            raise
        return None
    if pattern is None and not has_class and all(map(is_filler, names)):
        raise InputError(
            f"The images in {shown} are not in class folders. Put each class's images in a folder of its "
            "own, give a CSV with the columns path and label, or set dataset.pattern to take labels from "
            "the file names."
        )
    return pattern


def _other_levels(places: Places, names: set[str], layout: Layout, shown: Path) -> dict[str, str]:
    """Return the setting and the meaning of each level that gives other classes than `names`."""
    depth = max((len(place.levels) for place in places.values()), default=0)
    if abs(layout.level or 1) > depth:
        raise InputError(
            f"dataset.level is {layout.level}, but {shown} has {counted(depth, 'level')} of folders "
            "that could be classes. Set a lower one, or leave it out."
        )
    others, above = {}, None
    for level in range(1, depth + 1):
        own = set(_classes(places, level).values())
        only_filler = own - names and all(map(is_filler, own - names))
        if len(own) > 1 and own not in (names, above) and not only_filler:
            others[setting("level", level)] = summary_of(own)
        above = own
    if layout.level is None and others and all(map(is_filler, names)):
        readings = {setting("level", 1): summary_of(names)} | others
        raise Ambiguous(f"The top folders of {shown} are not named like classes.", readings)
    return others


def _by_folders(
    routes: list[Route], places: Places, classes: dict[Route, str], others: dict[str, str], layout: Layout
) -> tuple[Labels, list[str]]:
    facts = {folder: (label, places[folder].part, None) for folder, label in classes.items()}
    no_parts = layout.level is None and not any(place.part for place in places.values())
    if no_parts and (both := parts_in_names(set(classes.values()), layout)):
        facts = {folder: (*both[label], None) for folder, label in classes.items()}
    example = min(classes)
    folder = "/".join(example[: _position(places[example], layout.level or 1) + 1])
    reading = [f"The labels are the names of folders, such as {folder}/."]
    reading += [f"Another level of folders: {key} gives {meaning}." for key, meaning in others.items()]
    if no_parts and not both:
        reading += _twin_folders(places)
    return {route: own for route in routes if (own := facts.get(route[:-1]))}, reading


def _twin_folders(places: Places) -> list[str]:
    """Two or three classes that hold the same folders may be parts, under names that say nothing."""
    inside = defaultdict(set)
    for folder, place in places.items():
        if place.levels:
            inside[folder[place.levels[0]]].add(folder[place.levels[0] + 1 :][:1])
    first, *rest = inside.values()
    if len(rest) not in (1, 2) or len(first) < 2 or any(own != first for own in rest):
        return []
    train, *_, test = sorted(inside)
    return [
        f"The folders {some(inside)} hold the same folders. If they are parts, name them, as in "
        f"{setting('parts.train', train)} {setting('parts.test', test)}."
    ]


def _by_names(routes: list[Route], places: Places, pattern: str, shown: Path) -> tuple[Labels, list[str]]:
    found = read_names(pattern, routes)
    if not found:
        examples = some(route[-1] for route in routes)
        raise InputError(f"{setting('pattern', pattern)} fits no file name in {shown}, such as {examples}.")
    labels = {route: (label, places[route[:-1]].part, group) for route, (label, group) in found.items()}
    by_part = defaultdict(set)
    for label, part, _ in labels.values():
        by_part[part].add(label)
    if trained := by_part.get("train"):  # A part whose names hold none of the classes has no labels.
        labels = {route: own for route, own in labels.items() if not trained.isdisjoint(by_part[own[1]])}
    example = next(iter(labels))
    how = f"as {labels[example][0]!r} from {example[-1]}"
    return labels, [f"The labels are taken from the file names, {how}, by {setting('pattern', pattern)}."]


def _part_folders(labelled: set[tuple[Route, str | None]]) -> list[str]:
    """Say which folder is which part, where its name is another."""
    tops = Counter(top for top, _ in labelled)
    own_folders = [(top, part) for top, part in labelled if part and top and tops[top] == 1]
    said = [f"{'/'.join(top)}/ is {part}" for top, part in own_folders if top[-1] != part]
    return [f"Of the parts, {some(said, 8)}."] if said else []


def _empty_classes(tree: Tree, places: Places, level: int, labels: Labels) -> tuple[str, ...]:
    parents = {folder[: _position(place, level)] for folder, place in places.items() if place.levels}
    folders = {route[:-1] for route in tree.images}
    filled = {folder[:end] for folder in folders for end in range(len(folder) + 1)}
    empty = {composed(own[-1]) for own in tree.folders if own not in filled and own[:-1] in parents}
    return tuple(sorted(empty - {label for label, _, _ in labels.values()}))
