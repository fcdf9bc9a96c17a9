"""Labels from file names, as in dog.123.jpg."""

import re
from collections.abc import Sequence
from pathlib import Path

from bovw.data.folders.walking import Route
from bovw.data.layout import Ambiguous, composed, is_filler, setting, some
from bovw.data.splitting.stratified import numbered

_BEFORE_NUMBER = r"^(.+?)[._ (-]*\d+\)?\.\w+$"
_AFTER_NUMBER = r"^\d+[._ -]*(\D+)\.\w+$"
_SEPARATORS = re.compile(r"[._ -]+")
_MOST_FIELDS = 8
_CAMERAS = re.compile(
    r"(_?dsc[fn]?|_?mg|mvimg|pxl|dji|gopr|p|im|pano|vid|frame|scan|screenshot|whatsapp|untitled)(?![a-z])",
    re.IGNORECASE,
)
# The share of the names that an inferred pattern must fit, and the mean number of images in its classes.
_FITTING, _LEAST_IMAGES = 0.9, 3


def read_names(pattern: str, routes: Sequence[Route]) -> dict[Route, tuple[str, str | None]]:
    """Return the label and group of each file that fits. A pattern with a / is tried on the whole path."""
    compiled, found = re.compile(pattern), {}
    named = compiled.groupindex
    label = named.get("label") or min(set(range(1, compiled.groups + 1)) - set(named.values()))
    for route in routes:
        match = compiled.search(composed("/".join(route) if "/" in pattern else route[-1]))
        if match and match[label]:
            found[route] = match[label], (match["group"] or None) if "group" in named else None
    return found


def infer_pattern(routes: Sequence[Route], shown: Path) -> str | None:
    """Return the one pattern that takes words for classes from the names, or None if none takes anything."""
    readings: dict[str, set[str]] = {}
    divisions = []
    for pattern in _candidates(routes):
        labels = {route: label for route, (label, _) in read_names(pattern, routes).items()}
        classes = set(labels.values())
        if len(labels) < _FITTING * len(routes) or not 2 <= len(classes) <= len(labels) / _LEAST_IMAGES:
            continue
        if 2 * sum(bool(is_filler(name) or _CAMERAS.match(name)) for name in classes) > len(classes):
            continue
        division = numbered([labels.get(route, "") for route in routes]).tolist()
        if division not in divisions:
            divisions.append(division)
            readings[pattern] = classes
    # Numbers, with or without a word, are as likely dates, patients or clips.
    worded = [pattern for pattern, classes in readings.items() if _are_words(classes)]
    if len(worded) == 1:
        return worded[0]
    if readings:
        raise Ambiguous(
            f"The images in {shown} are not in class folders, but their names may hold the labels.",
            {setting("pattern", pattern): summary_of(classes) for pattern, classes in readings.items()},
        )
    return None


def summary_of(classes: set[str]) -> str:
    return f"{len(classes):,} classes: {some(classes)}"


def _are_words(classes: set[str]) -> bool:
    return 2 * sum(not re.search(r"\d", name) for name in classes) > len(classes)


def _candidates(routes: Sequence[Route]) -> list[str]:
    """Each field, where all names have as many; and all that stands before or after a number."""
    stems = [_SEPARATORS.split(route[-1])[:-1] for route in routes]
    counts = {len(fields) for fields in stems}
    whole = [_BEFORE_NUMBER, _AFTER_NUMBER]
    if min(counts) == 0:
        return whole
    if len(counts) > 1 and max(len(read_names(own, routes)) for own in whole) >= _FITTING * len(routes):
        return whole
    count = min(*counts, _MOST_FIELDS)
    if all(fields[-1].isdigit() for fields in stems):  # That is the image's own number.
        count = min(count, min(counts) - 1)
    skipped = [f"(?:[^._ -]+[._ -]+){{{index}}}" if index else "" for index in range(count)]
    return [*(f"^{start}([^._ -]+)" for start in skipped), *whole]
