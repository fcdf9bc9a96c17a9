import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bovw.data.audit import Audit
from bovw.data.families import Families
from bovw.data.layout import Item, Listing
from bovw.data.splitting.protocol import Protocol
from bovw.data.splitting.split_file import save_splits
from bovw.data.splitting.splits import make_splits
from bovw.data.splitting.stratified import inner_folds
from bovw.errors import InputError


def data(labels, groups=None, parts=None, exact=None):
    """One image per letter of `labels`; `parts` has T for train, V for val and E for test."""
    names = {"T": "train", "V": "val", "E": "test", "-": None}
    rows = enumerate(zip(labels, parts or "-" * len(labels), strict=True))
    items = tuple(
        Item(Path(str(row)), f"{label}/{row}.png", label, names[part]) for row, (label, part) in rows
    )
    groups = np.arange(len(items)) if groups is None else np.array(groups)
    no_pairs = np.empty((0, 2), np.intp)
    exact = groups if exact is None else np.array(exact)
    families = Families(exact, groups, groups, exact, no_pairs, no_pairs, np.zeros(len(items), bool))
    digests = tuple(f"d{row}" for row in range(len(items)))
    return Audit(Listing(Path(), items), items, digests, (), families)


def counts(audit, rows):
    return Counter(audit.items[row].label for row in rows)


def sides(split):
    return [rows.tolist() for rows in (split.train, split.validation, split.test, split.left_out)]


def test_a_holdout_is_stratified_and_seeded():
    audit = data("a" * 40 + "b" * 8 + "cc")
    first, second = make_splits(audit, Protocol(repeats=2), 0)
    assert counts(audit, first.test) == {"a": 10, "b": 2, "c": 1}
    assert sorted([*first.train, *first.test]) == list(range(50))
    assert sides(first) == sides(make_splits(audit, Protocol(), 0)[0]) != sides(second)
    assert sides(first) != sides(make_splits(audit, Protocol(), 1)[0])


def test_per_class_pools_the_parts_and_stays_exact_with_duplicates():
    audit = data("a" * 30 + "b" * 12, [0, 0, 0, 1, 1, *range(5, 42)], "TE" * 21)
    protocol = Protocol("per_class", train_per_class=10, max_test_per_class=5, repeats=5, pool=True)
    for split in make_splits(audit, protocol, 0):
        assert counts(audit, split.train) == {"a": 10, "b": 10}
        assert counts(audit, split.test) == {"a": 5, "b": 2}


def test_kfold_tests_each_image_once_in_fewer_folds_if_it_must():
    audit = data("aaa" + "b" * 50)
    splits = make_splits(audit, Protocol("kfold", folds=5), 0)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(53))
    assert sorted(counts(audit, split.test)["b"] for split in splits) == [16, 17, 17]
    assert "Using 3 folds, not 5" in splits[0].notes[0]


@given(
    st.sampled_from(["holdout", "per_class", "kfold"]), st.integers(15, 60), st.integers(0, 99), st.booleans()
)
def test_groups_never_cross_and_every_class_trains(kind, group_count, seed, mixed):
    groups = np.random.default_rng(seed).permutation(90) % group_count
    labels = np.array(list("abc"))[(np.arange(90) if mixed else groups) % 3].tolist()
    audit = data(labels, groups)
    for split in make_splits(audit, Protocol(kind, train_per_class=18), seed):
        assert len(split.test) and not set(groups[split.train]) & set(groups[split.test])
        assert set(counts(audit, split.train)) == set("abc")


def test_groups_that_each_hold_every_class_are_shared_out():
    audit = data("aabb" * 8, np.arange(32) // 4)
    assert counts(audit, make_splits(audit, Protocol(), 0)[0].test) == {"a": 4, "b": 4}


def test_a_given_split_leaves_out_the_earlier_copy():
    audit = data("aaaabb" + "aab" + "abd", [0, 1, 2, 3, 4, 5, 1, 9, 8, 0, 9, 11], "TTTTTTVVVEEE")
    (split,) = make_splits(audit, Protocol(), 0)
    assert sides(split) == [[2, 3, 4, 5], [6, 8], [9, 10, 11], [0, 1, 7]]
    assert "'d' (1 image)" in split.notes[0]


def test_val_is_the_test_set_where_there_is_no_other():
    (split,) = make_splits(data("aabbab", parts="TTTTVV"), Protocol(), 0)
    assert sides(split) == [[0, 1, 2, 3], [], [4, 5], []]


def test_none_trains_on_everything():
    (split,) = make_splits(data("aabbab", parts="TTTTVE"), Protocol("none"), 0)
    assert sides(split) == [list(range(6)), [], [], []]


@pytest.mark.parametrize("kind", ["holdout", "kfold"])
def test_splits_are_drawn_inside_a_given_training_part(kind, tmp_path):
    audit = data("ab" * 15, [*range(29), 0], "T" * 20 + "VV" + "E" * 8)
    *drawn, given = splits = make_splits(audit, Protocol(kind), 0)
    assert given.beside and sides(given) == [list(range(1, 20)), [20, 21], list(range(22, 30)), [0]]
    for split in drawn:
        assert not split.beside and sorted([*split.train, *split.test]) == list(range(1, 20))
    save_splits(tmp_path / "s.json", audit, splits)
    again = make_splits(audit, Protocol(splits=str(tmp_path / "s.json")), 0)
    assert [(sides(own), own.beside) for own in again] == [(sides(own), own.beside) for own in splits]
    for split in make_splits(audit, Protocol(kind, pool=True), 0):
        assert not split.beside and sorted([*split.train, *split.test]) == list(range(30))


def test_per_class_draws_from_a_given_training_part_and_keeps_its_test_part():
    audit = data("ab" * 15, parts="T" * 20 + "E" * 10)
    first, second = make_splits(audit, Protocol("per_class", train_per_class=4, repeats=2), 0)
    assert counts(audit, first.train) == {"a": 4, "b": 4} and max([*first.train, *second.train]) < 20
    assert sides(first) != sides(second)
    assert first.test.tolist() == second.test.tolist() == list(range(20, 30))


@pytest.mark.parametrize(("shared", "redrawn"), [(5, False), (6, True)])
def test_a_given_split_is_drawn_again_if_it_would_lose_over_half_of_a_class(shared, redrawn):
    groups = np.arange(32)
    groups[20 : 20 + shared] = groups[:shared]
    audit = data("a" * 10 + "b" * 10 + "a" * 6 + "b" * 6, groups, "T" * 20 + "E" * 12)
    (split,) = make_splits(audit, Protocol(), 0)
    assert set(groups[split.train]).isdisjoint(groups[split.test])
    assert len(split.left_out) == (0 if redrawn else shared)
    assert [line.count("training images of 'a' have") for line in split.preface] == [1] * redrawn


def test_a_validation_part_that_lacks_a_class_is_not_tuned_on():
    (split,) = make_splits(data("aabbcc" + "ab" + "ab", parts="TTTTTTVVEE"), Protocol(), 0)
    assert sides(split) == [list(range(6)), [], [8, 9], []]
    assert "none of 'c'" in split.notes[0] and "no test image: 'c'" in split.notes[1]


def test_two_clips_a_class_are_tested_apart_and_tuned_within():
    audit = data("a" * 8 + "b" * 8, np.arange(16) // 4, exact=range(16))
    (split,) = make_splits(audit, Protocol(), 0)
    assert len(split.test) == 8 and set(audit.groups[split.train]).isdisjoint(audit.groups[split.test])
    assert "validation accuracy is too high" in split.notes[0]


@pytest.mark.parametrize(
    ("audit", "settings", "message"),
    [
        (data("aaaa"), {}, r"only one class, 'a' \(4 images\)"),
        (data("abbb" + "c" * 50), {"kind": "kfold"}, r"test on: 'a' \(1 image\)\. .* Add images"),
        (data("aabbbb", [0, 0, 1, 2, 3, 4]), {}, r"'a' \(2 images\).*duplicates"),
        (
            data("aaabbbb"),
            {"kind": "per_class", "train_per_class": 3},
            r"'a' \(3 images\)\. Each class needs 4",
        ),
        (data("aaabbb"), {"kind": "given"}, "needs readable images in train/ and test/"),
        (data("aabab", [0, 1, 2, 3, 2], "TTTEE"), {}, "without the 1 images .* only one class"),
        (data("aabbab", parts="TTTTEE"), {"kind": "per_class", "train_per_class": 3}, "evaluation.pool=true"),
        (data("aabb"), {"duplicates": "relatives"}, "Did you mean 'related'"),
        (data("aabb"), {}, "Too few training images"),
        (data("aabb"), {"kind": "kfolds"}, "Did you mean 'kfold'"),
        (data("aabb"), {"test_fraction": 20}, "below 1"),
        (data("aabb"), {"inner_folds": 1}, "at least 2"),
    ],
)
def test_what_cannot_be_split_is_named(audit, settings, message):
    with pytest.raises(InputError, match=message):
        make_splits(audit, Protocol(**settings), 0)


def test_inner_folds_are_even_in_every_class_and_in_all():
    labels = np.repeat(np.arange(9), 4)
    fold = inner_folds(labels, np.arange(36), 3, 0)
    assert np.bincount(fold).tolist() == [12, 12, 12]
    assert all(set(fold[labels == label]) == {0, 1, 2} for label in range(9))


def test_inner_folds_bend_to_small_classes():
    fold = inner_folds(list("aabbcccccc"), [0, 0, *range(8, 16)], 5, 0)
    assert [sorted(part) for part in np.split(fold, [2, 4])] == [[-1, -1], [0, 1], [0, 0, 0, 1, 1, 1]]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 14)), min_size=1, max_size=40), st.integers(2, 5))
def test_inner_folds_keep_groups_whole_and_classes_in_training(rows, folds):
    labels, groups = np.array(rows).T
    fold = inner_folds(labels, groups, folds, 0)
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    assert set(fold) - {-1} == set(range(fold.max() + 1)) and fold.max() < folds
    assert all(set(labels[fold != held]) == set(labels) for held in range(fold.max() + 1))
    np.testing.assert_array_equal(inner_folds((9 - labels).astype(str), 1000 - 7 * groups, folds, 0), fold)


def test_saved_splits_follow_content_through_renaming_and_loss(tmp_path):
    audit, path = data("a" * 8 + "b" * 8), tmp_path / "splits.json"
    saved = make_splits(audit, Protocol(repeats=2), 0)
    save_splits(path, audit, saved)
    changed = replace(data("xy" * 8), digests=("new", *audit.digests[:0:-1]))
    loaded = make_splits(changed, Protocol(splits=str(path)), 5)
    for before, after in zip(saved, loaded, strict=True):
        for old, new in zip(sides(before), sides(after), strict=True):
            assert {changed.digests[row] for row in new} == {audit.digests[row] for row in old} - {"d0"}
        assert "no longer" in after.notes[0] and "not used" in after.notes[1]


def test_saved_byte_duplicates_keep_their_own_sides(tmp_path):
    audit = replace(data("aaabbab", [0, 1, 2, 3, 4, 0, 6], "TTTTTEE"), digests=tuple("0123406"))
    (saved,) = make_splits(audit, Protocol(), 0)
    save_splits(tmp_path / "s.json", audit, [saved])
    families = replace(audit.families, groups=audit.groups[::-1])
    turned = replace(audit, items=audit.items[::-1], digests=audit.digests[::-1], families=families)
    (loaded,) = make_splits(turned, Protocol(splits=str(tmp_path / "s.json")), 0)
    assert sides(loaded) == [[2, 3, 4, 5], [], [0, 1], [6]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2"),
        ({"splits": [{"train": [99]}]}, "not listed"),
        ({"splits": [{"train": [0]}]}, "no 'validation'"),
        ({"names": None}, "not a usable splits file"),
        ({"digests": list("stuvwxyz")}, "only 0 of its 8 images"),
    ],
)
def test_a_bad_splits_file_is_named(tmp_path, change, message):
    audit, path = data("aaaabbbb"), tmp_path / "s.json"
    save_splits(path, audit, make_splits(audit, Protocol(), 0))
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        make_splits(audit, Protocol(splits=str(path)), 0)
