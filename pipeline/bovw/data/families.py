"""Which images must stay together: duplicates, related pictures (near-duplicates), and groups.

Related is not the same as leaked. Under a fixed camera, or with one sample per class, nearly all pictures are
related, and that is the task. Such a crowd cannot be kept on one side, so within it only duplicates count.
"""

from dataclasses import dataclass

import numpy as np

from bovw.data.components import joined, links_within
from bovw.data.splitting.stratified import numbered

#: The values of `evaluation.duplicates`.
DUPLICATES = ("related", "exact", "keep")

# Shots that differ only in their noise pass for duplicates. More versions than this are such shots.
_MOST_VERSIONS = 8
# A crowd holds all of a class. Or most of it, with this many pictures and this many times any other family's.
_DOMINANT_PICTURES, _LEAD = 8, 4
# Or it holds, of each of two classes, this many pictures and this share.
_SPANNING_PICTURES, _SPANNING_SHARE = 5, 0.1


@dataclass(frozen=True, eq=False)
class Likeness:
    """What the searches found, for each image."""

    #: Equal for images whose pixels are the same.
    pixel_ids: np.ndarray
    #: Equal for those that compression and resampling could have made of each other.
    version_ids: np.ndarray
    #: Whether its fingerprint agrees with that of another picture.
    mistakable: np.ndarray
    #: (m, 2) rows that passed the geometric check.
    related: np.ndarray


@dataclass(frozen=True, eq=False)
class Families:
    """Numbers that are equal for the images that belong together."""

    #: The same picture.
    duplicate_ids: np.ndarray
    #: The same picture or related ones, outside any crowd.
    family_ids: np.ndarray
    #: What never crosses a split or a fold: the given groups, joined as `evaluation.duplicates` asks.
    groups: np.ndarray
    #: The given groups, joined by exact duplicates at most.
    exact_groups: np.ndarray
    #: (m, 2) related rows, no duplicates of each other, that connect each family.
    pairs: np.ndarray
    #: The same for each crowd.
    crowd_pairs: np.ndarray
    #: Whether a new shot could be taken for a duplicate of the image, by its fingerprint.
    mistakable: np.ndarray


def find_families(labels: np.ndarray, groups: np.ndarray, likeness: Likeness, duplicates: str) -> Families:
    """Decide what belongs together. `labels` and `groups` are numbers, and a row in no group has its own."""
    count, grouped = len(labels), links_within(groups)
    versions = _distinct_per(likeness.version_ids, likeness.pixel_ids)
    crowded = _in_crowds(likeness.version_ids, likeness.pixel_ids, labels)
    shots = (versions > _MOST_VERSIONS) | (crowded & (versions >= _SPANNING_PICTURES))
    duplicate_ids = numbered(
        np.where(shots, count + numbered(likeness.pixel_ids), numbered(likeness.version_ids))
    )
    same_picture = links_within(duplicate_ids)

    pairs = np.concatenate([likeness.related, links_within(likeness.version_ids)])
    pairs = np.unique(
        np.sort(pairs[duplicate_ids[pairs[:, 0]] != duplicate_ids[pairs[:, 1]]], axis=1), axis=0
    )
    if duplicates != "related":
        pairs = pairs[:0]
    exact = joined(count, grouped) if duplicates == "keep" else joined(count, grouped, same_picture)
    in_crowd = _in_crowds(joined(count, grouped, same_picture, pairs), duplicate_ids, labels)[pairs[:, 0]]
    kept = pairs[~in_crowd]
    return Families(
        duplicate_ids=duplicate_ids,
        family_ids=numbered(joined(count, same_picture, kept)),
        groups=numbered(joined(count, links_within(exact), kept)),
        exact_groups=numbered(exact),
        pairs=kept,
        crowd_pairs=pairs[in_crowd & (exact[pairs[:, 0]] != exact[pairs[:, 1]])],
        mistakable=likeness.mistakable | shots,
    )


def _distinct_per(sets: np.ndarray, members: np.ndarray) -> np.ndarray:
    """For each row, the number of distinct members in its set."""
    sets = numbered(sets)
    return np.bincount(np.unique([sets, members], axis=1)[0])[sets]


def _in_crowds(sets: np.ndarray, pictures: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Mark the rows of each set that holds most of a class, or much of two. Duplicates count once."""
    distinct = np.unique([labels, sets, pictures], axis=1)
    (label, member), sizes = np.unique(distinct[:2], axis=1, return_counts=True)
    class_sizes = np.bincount(label, sizes)[label]
    # Within each class, from the largest set down.
    order = np.lexsort((-sizes, label))
    following = np.zeros(len(sizes), np.intp)
    following[order[:-1]] = np.where(label[order[1:]] == label[order[:-1]], sizes[order[1:]], 0)
    dominant = (2 * sizes > class_sizes) & (sizes >= np.maximum(_LEAD * following, _DOMINANT_PICTURES))
    dominant |= (sizes == class_sizes) & (sizes > 1)
    large = (sizes >= _SPANNING_PICTURES) & (sizes >= _SPANNING_SHARE * class_sizes)
    spanning, classes = np.unique(member[large], return_counts=True)
    return np.isin(sets, [*member[dominant], *spanning[classes > 1]])
