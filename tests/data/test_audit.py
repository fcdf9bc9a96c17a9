import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from bovw.data.audit import ImageFacts, audit, digest_file
from bovw.data.listing import Item, Listing
from bovw.errors import InputError
from bovw.imaging.reading import UnreadableImage


def audited(rows, failures=None):
    """Rows are (label, part, group, digest). Digests with the same first letter show the same picture."""
    items = [Item(Path(f"{n}"), f"{row[0]}/{n}", *row[:3]) for n, row in enumerate(rows)]
    digests = [row[3] for row in rows]
    facts = {
        digest: ImageFacts(np.array([ord(digest[0])], np.uint8), 10 * len(digest), 5)
        for digest in digests
        if digest not in (None, "bad")
    }
    listing = Listing(Path("set"), tuple(items), ("notes.txt",), ("nothing",))
    return audit(listing, digests, facts, failures or {}, lambda prints, sizes: prints[:, 0])


def test_the_digest_is_of_the_whole_content(tmp_path):
    content = np.random.default_rng(0).bytes(200_000)
    (tmp_path / "a").write_bytes(content)
    assert digest_file(tmp_path / "a") == hashlib.sha256(content).hexdigest()[:32]
    with pytest.raises(UnreadableImage, match="no such file"):
        digest_file(tmp_path / "b")


def test_copies_and_groups_chain_into_units():
    groups, digests = ["g", "g", "h", "h", None, None, None], ["p", "q", "q2", "r", "s", "s", "t"]
    found = audited([("a", None, group, digest) for group, digest in zip(groups, digests, strict=True)])
    assert found.copy_ids.tolist() == [0, 1, 1, 2, 3, 3, 4]
    assert found.units.tolist() == [0, 0, 0, 0, 1, 1, 2]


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
        "groups_across_parts": ["g"],
        "label_conflicts": copies,
        "tiny_classes": {"a": 1, "b": 1},
        "empty_classes": ["c", "nothing"],
    }


def test_nothing_readable_is_an_error():
    with pytest.raises(InputError, match=r"None of the 1 images in set can be read\. a/0: cut short"):
        audited([("a", None, None, "bad")], {Path("0"): "cut short"})
