"""A folder's label tables, and any class folders beside them, to one listing with parts."""

import re
from dataclasses import replace
from pathlib import Path

from bovw.data.layout import Ambiguous, Item, Layout, Listing, composed, setting, some
from bovw.data.tables.places import Places
from bovw.data.tables.table_rows import Rows, in_order, listing_of

_UNION = re.compile(r"train.?val", re.IGNORECASE)


def join_parts(tables: list[Rows], root: Path, places: Places, layout: Layout) -> Listing | None:
    """Return None if the tables and the class folders beside them have no class in common."""
    used = _without_unions(tables)
    _check_agreement(used)
    listing = listing_of(_with_parts(used, places), root, layout, whole=True)
    listed = {str(item.path) for item in listing.items}
    covered = {places.of[path][0] for path in listed & places.of.keys()}
    added, left_out = [], []
    for path, (part, label) in places.of.items():
        if path not in listed:
            name = Path(path).relative_to(listing.root).as_posix()
            if label and part and part in places.classed - covered:
                added.append(Item(Path(path), name, composed(label), part))
            else:
                where = f", in the {part} part" if part else ""
                left_out.append((name, f"no label in a table{where}"))
    reading = list(listing.reading)
    if added:
        if {item.label for item in added}.isdisjoint(item.label for item in listing.items):
            return None
        reading.insert(0, f"Class folders label the part {some(item.part or '' for item in added)}.")
    if unused := {rows.table.path for rows in tables} - {rows.table.path for rows in used}:
        reading.append(f"The parts' own tables are used, and not {some(path.name for path in unused)}.")
    items = in_order([*listing.items, *added])
    return replace(listing, items=items, reading=tuple(reading), left_out=tuple(left_out))


def _without_unions(tables: list[Rows]) -> list[Rows]:
    """Beside train.txt, pass over all.txt and trainval.txt."""
    single = [rows for rows in tables if rows.part and not _UNION.search(rows.table.path.stem)]
    return single if any(rows.part == "train" for rows in single) else tables


def _check_agreement(tables: list[Rows]) -> None:
    seen: dict[tuple[str, str | None], tuple[Rows, str]] = {}
    for rows in tables:
        for path, label in zip(rows.paths, rows.labels.values, strict=True):
            first, other = seen.setdefault((path, rows.part), (rows, label))
            if path and first is not rows and other != label:
                raise Ambiguous(
                    f"Two tables label {path}, one as {other!r} and one as {label!r}.",
                    {setting("path", one.table.path): "this table alone" for one in (first, rows)},
                )


def _with_parts(tables: list[Rows], places: Places) -> list[Rows]:
    """Give each row the part of its split column, or else of a table, or else of its image's folder."""
    # Among class folders, one called train is no part.
    known = {} if None in places.classed else {path: part for path, (part, _) in places.of.items()}
    known |= {path: rows.part for rows in tables if rows.part for path in rows.paths}
    parts = [
        [own or rows.part or known.get(path) for path, own in zip(rows.paths, rows.parts, strict=True)]
        for rows in tables
    ]
    is_split = not places.classed.union(*parts).isdisjoint(("val", "test"))
    return [
        replace(rows, parts=[(part or "train") if is_split else None for part in own])
        for rows, own in zip(tables, parts, strict=True)
    ]
