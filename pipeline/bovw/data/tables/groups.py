"""A label table's groups, from a column called group, or from those that name a patient or the like."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from bovw.data.components import joined, links_within
from bovw.data.tables.table import NONE, Table, plain

GROUP_TITLES = ("group", "group id", "groups")
_SOURCES = re.compile(
    r"(patient|subject|subj|participant|person|individual|donor|animal|mouse|lesion|case|study|exam|series"
    r"|scan|specimen|biopsy|slide|wsi|video|clip|sequence|seq|track|burst|session|encounter|visit)"
    r"(id|ids|uid|uuid|instanceuid|no|nr|num|number|name|code|index|idx|key)?|pid|mrn"
)
# Any other id is a group only by its values. These name a kind of thing, not a thing.
_OTHER_ID = re.compile(r".+[\s_-]id|.*[a-z](?-i:I[dD])", re.IGNORECASE)
_KINDS = re.compile("class|label|categor|species|genus|family|taxon|breed|type|target|fold|split")
_NO_VALUE = ("", "-", "?", "na", "n/a", "nan", "none", "null", "unknown")
# Of the values of such an id, this share have one label, and there are so many per class.
_PURE, _GROUPS_PER_CLASS = 0.9, 3


def table_groups(
    table: Table, labels: Sequence[str], taken: Collection[str], given: str | None
) -> tuple[list[str], list[str]]:
    """Return each row's group, or "" for none, and sentences on any columns that were taken for groups.

    `labels` follow the rows. `taken` are the plain titles of the columns that have another meaning.
    `given` is the value of `dataset.columns.group`.
    """
    if given is not None and given.lower() == NONE:
        return [""] * len(table.rows), []
    if given is not None:
        return _values(table, table.column([given])), [_sentence([given])]
    columns, notes = {}, []
    for column, title in enumerate(table.header):
        source = is_source(title)
        other_id = _OTHER_ID.fullmatch(title) and not _KINDS.search(plain(title))
        if plain(title) in taken or not (source or other_id):
            continue
        values = _values(table, column)
        if can_group(values, labels):
            if source or _follows_labels(values, labels):
                columns[title] = values
        elif source and _repeats(values):
            notes.append(f"The column {title!r} has about one value per class, so no split keeps it apart.")
    if (named := table.find(GROUP_TITLES)) is not None:
        values = table.cells(named)
        # A group of a study, such as control or treated, is another kind of group than a patient.
        if len(set(values)) >= _GROUPS_PER_CLASS * len(set(labels)) or (any(values) and not columns):
            plain_case = can_group(values, labels) and set(columns) <= {table.header[named]}
            return values, [] if plain_case else [_sentence([table.header[named]])]
    if not columns:
        return [""] * len(table.rows), notes
    return _merged(list(columns.values())), [*notes, _sentence(list(columns))]


def can_group(values: Sequence[str], labels: Sequence[str]) -> bool:
    """Say whether some value stands twice, and the classes have enough values to keep them apart."""
    labels_of = _labels_of(values, labels)
    classes = set().union(*labels_of)
    return _repeats(values) and len(labels_of) > 1 and sum(map(len, labels_of)) >= 1.5 * len(classes)


def _follows_labels(values: Sequence[str], labels: Sequence[str]) -> bool:
    labels_of = _labels_of(values, labels)
    pure, classes = sum(len(own) == 1 for own in labels_of), set().union(*labels_of)
    return pure >= _PURE * len(labels_of) and len(labels_of) >= _GROUPS_PER_CLASS * len(classes)


def _repeats(values: Sequence[str]) -> bool:
    return len(set(values) - {""}) < sum(map(bool, values))


def _labels_of(values: Sequence[str], labels: Sequence[str]) -> list[set[str]]:
    """The labels that each value has."""
    found = defaultdict(set)
    for value, label in zip(values, labels, strict=True):
        if value and label:
            found[value].add(label)
    return list(found.values())


def is_source(title: str) -> bool:
    """Say whether a column of this title names a patient, a slide, a clip or the like."""
    return bool(_SOURCES.fullmatch(plain(title).replace(".", "")))


def _values(table: Table, column: int) -> list[str]:
    return ["" if cell.casefold() in _NO_VALUE else cell for cell in table.cells(column)]


def _sentence(titles: Sequence[str]) -> str:
    return (
        f"Images with the same {' or '.join(map(repr, titles))} are a group, and stay on one side. "
        "dataset.columns.group names another column, or with none says that there are no groups."
    )


def _merged(columns: list[list[str]]) -> list[str]:
    """Rows that share a value in any column are one group, named after the first of its values."""
    links = []
    for cells in map(np.array, columns):
        filled = np.flatnonzero(cells != "")
        links.append(filled[links_within(cells[filled])])
    ids = joined(len(columns[0]), *links).tolist()
    names: dict[int, str] = {}
    for index, values in enumerate(columns):
        for value, number in sorted(zip(values, ids, strict=True)):
            if value:  # Two columns may number their values alike, so each has its own number of primes.
                names.setdefault(number, value + "′" * index)
    return [names.get(number, "") for number in ids]
