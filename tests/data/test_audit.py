import hashlib
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from bovw.data.audit import ImageFacts, audit, digest_file
from bovw.data.families import Likeness
from bovw.data.layout import Item, Listing
from bovw.errors import InputError
from bovw.imaging.reading.decoding import UnreadableImage


def audited(rows, failures=None, related=(), duplicates="related"):
    """Rows are (label, part, group, digest). Digests with the same first letter show the same picture."""
    items = [Item(Path(f"{n}"), f"{row[0]}/{n}", *row[:3]) for n, row in enumerate(rows)]
    digests = [row[3] for row in rows]
    facts = {
        digest: ImageFacts(10 * len(digest), 5, 0, np.empty(0), np.empty(0))
        for digest in digests
        if digest not in (None, "bad")
    }
    listing = Listing(Path("set"), tuple(items), ("notes.txt",), ("nothing",))

    def search(distinct):
        links = np.array([list(map(distinct.index, pair)) for pair in related], np.intp).reshape(-1, 2)
        letters = np.array([ord(digest[0]) for digest in distinct])
        return Likeness(np.arange(len(distinct)), letters, np.zeros(len(distinct), bool), links)

    return audit(listing, digests, facts, failures or {}, search, duplicates)


def test_the_digest_is_of_the_whole_content(tmp_path):
    content = np.random.default_rng(0).bytes(200_000)
    (tmp_path / "a").write_bytes(content)
    assert digest_file(tmp_path / "a") == hashlib.sha256(content).hexdigest()[:32]
    with pytest.raises(UnreadableImage, match="no such file"):
        digest_file(tmp_path / "b")


def test_duplicates_and_given_groups_chain_into_groups():
    groups, digests = ["g", "g", "h", "h", None, None, None], ["p", "q", "q2", "r", "s", "s", "t"]
    found = audited([("a", None, group, digest) for group, digest in zip(groups, digests, strict=True)])
    assert found.families.duplicate_ids.tolist() == [0, 1, 1, 2, 3, 3, 4]
    assert found.groups.tolist() == [0, 0, 0, 0, 1, 1, 2]


def test_the_summary_accounts_for_every_file():
    rows = [("a", "train", "g", "p"), ("b", "test", "g", "p2"), ("a", "train", None, "p")]
    rows += [("c", "train", None, digest) for digest in ("bad", "bad", None)]
    summary = audited(rows, {Path("3"): "cut short", Path("5"): "locked"}).summary()
    copies = [
        {
            "names": ["a/0", "b/1", "a/2"],
            "labels": ["a", "b"],
            "parts": ["test", "train"],
            "same_bytes": False,
        }
    ]
    assert json.loads(json.dumps(summary)) == {
        "images": 3,
        "classes": {"a": 2, "b": 1},
        "parts": {"train": {"a": 2}, "test": {"b": 1}},
        "groups": 1,
        "sizes": {"smallest": [10, 5], "median": [10, 5], "largest": [20, 5]},
        "skipped": [
            {"name": "c/3", "reason": "cut short"},
            {"name": "c/4", "reason": "cut short"},
            {"name": "c/5", "reason": "locked"},
        ],
        "ignored": ["notes.txt"],
        "copies": copies,
        "copies_across_parts": 1,
        "related": [],
        "related_across_parts": 0,
        "crowds": [],
        "groups_across_parts": ["g"],
        "missing_classes": {"train": ["b"], "test": ["a"]},
        "notes": [],
        "reading": [],
        "unused": [],
        "label_conflicts": copies,
        "doubtful_labels": [],
        "tiny_classes": {"a": 1, "b": 1},
        "empty_classes": ["c", "nothing"],
    }


@pytest.mark.parametrize(
    ("duplicates", "expected"),
    [
        ("related", [0, 0, 0, 0, 1, 2, 3, 4]),
        ("exact", [0, 0, 1, 1, 2, 3, 4, 5]),
        ("keep", [0, 1, 2, 2, 3, 4, 5, 6]),
    ],
)
def test_duplicates_says_what_stays_together(duplicates, expected):
    groups, digests = [None, None, "g", "g", *[None] * 4], ["p", "p2", *"qrstuv"]
    rows = [("a", None, group, digest) for group, digest in zip(groups, digests, strict=True)]
    assert audited(rows, related=[("p2", "q")], duplicates=duplicates).groups.tolist() == expected


def test_a_family_is_listed_with_its_duplicates_and_the_pair_that_crosses_first():
    parts = ["train", "train", "train", "test", *["train"] * 5]
    rows = [("a", part, None, digest) for part, digest in zip(parts, ["p", "p2", *"qrstuvw"], strict=True)]
    summary = audited(rows, related=[("p", "q"), ("q", "r")]).summary()
    names = ["a/0", "a/1", "a/2", "a/3"]
    assert summary["related"] == [
        {"names": names, "labels": ["a"], "parts": ["test", "train"], "pairs": [[2, 3], [0, 2]]}
    ]
    assert summary["related_across_parts"] == 1


def chained(labels, *families):
    """An audit of one picture for each label, where the rows of each family are related in a chain."""
    digests = [chr(0x100 + row) for row in range(len(labels))]
    related = [(digests[a], digests[b]) for rows in families for a, b in pairwise(rows)]
    return audited(
        [(label, None, None, own) for label, own in zip(labels, digests, strict=True)], related=related
    )


@pytest.mark.parametrize(
    ("labels", "families", "expected"),
    [
        ("a" * 20 + "b" * 20, [range(40)], 40),
        ("a" * 20 + "b" * 20, [range(15), range(20, 34)], 40),
        ("a" * 20 + "b" * 20, [[*range(k, k + 5), *range(20 + k, 25 + k)] for k in (0, 5, 10, 15)], 40),
        ("a" * 20 + "b" * 20, [range(13), range(13, 20), range(20, 30), range(30, 40)], 4),
        ("a" * 20 + "b" * 20, [range(10), [19, 20]], 30),
        ("a" * 20 + "b" * 20, [range(20), range(20, 24)], 37),
        ("a" * 7 + "b" * 7, [range(4)], 11),
    ],
    ids=[
        "a fixed camera",
        "one sample per class",
        "four jigs",
        "two clips per class",
        "half a class",
        "one crowd",
        "few",
    ],
)
def test_only_crowds_are_taken_apart(labels, families, expected):
    found = chained(labels, *families)
    assert len(set(found.groups)) == expected
    assert bool(found.notes) == bool(found.summary()["crowds"]) == (expected > 30)


def test_many_versions_of_one_picture_are_related_shots_and_no_duplicates():
    rows = [("a", None, None, f"p{n}") for n in range(9)] + [("a", None, None, own) for own in "abcdefghijk"]
    assert audited(rows).summary()["copies"] == []
    assert len(set(audited(rows).groups)) == 12
    assert len(set(audited(rows, duplicates="exact").groups)) == 20


def test_labels_that_look_like_slips_are_named():
    labels = ["0", "0.0", "1.5", "NA", "cat", "Cat", "a", "A", "dog"]
    found = audited([(label, None, None, chr(0x100 + row)) for row, label in enumerate(labels)])
    assert found.summary()["doubtful_labels"] == ["0", "0.0", "Cat", "NA", "cat"]
    assert "two spellings" in found.notes[0]


def test_nothing_readable_is_an_error():
    with pytest.raises(InputError, match=r"None of the 1 images in set can be read\. a/0: cut short"):
        audited([("a", None, None, "bad")], {Path("0"): "cut short"})
