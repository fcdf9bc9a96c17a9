"""The result that is quoted for a winner, on runs whose answers are made up."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import sem
from sklearn.metrics import balanced_accuracy_score

from bovw.data.splitting.split_file import Split, save_splits
from bovw.report.sweep import write_sweep
from bovw.results.leaderboard import Trial, rank
from bovw.results.metrics import Outcome, Results
from trained import csv_rows

IMAGES = 60
ROWS, NO_ROWS = np.arange(IMAGES), np.empty(0, int)
LABELS = ROWS % 2
FOLDS = [ROWS[fold == ROWS // 20] for fold in range(3)]


def audit_of(prefix="", group=1):
    items = [SimpleNamespace(name=f"{prefix}{row}.png", label="ab"[row % 2]) for row in ROWS]
    return SimpleNamespace(items=items, digests=[item.name for item in items], groups=ROWS // group)


def results_of(rights, tests, audit=None):
    """Each classifier is right on the same images in every split, whether they validate or test."""

    def outcome(right, test):
        answers, train = np.where(right, LABELS, 1 - LABELS), np.setdiff1d(ROWS, test)
        return Outcome(("a", "b"), 1.0, {}, train, answers[train], test, np.eye(2)[answers[test]], 0.0)

    outcomes = [{name: outcome(right, test) for name, right in rights.items()} for test in tests]
    return Results(audit or audit_of(), outcomes)


@pytest.fixture
def trial(tmp_path):
    numbers = itertools.count()

    def make(rights, tests, audit=None, extra=None, digest="d", dataset="photos", **values):
        folder, results = tmp_path / str(next(numbers)), results_of(rights, tests, audit)
        splits = [Split(np.setdiff1d(ROWS, test), NO_ROWS, test, NO_ROWS) for test in tests]
        save_splits(folder / "splits.json", results.audit, splits)
        results.test.write(folder / "predictions.csv")
        results.validation.write(folder / "validation.csv")
        data = {"digest": digest, "splits": [{"test": len(test)} for test in tests]}
        result = results.summary() | {"data": data, "seconds": {"total": 1}} | (extra or {})
        (folder / "result.json").write_text(json.dumps(result))
        (folder / "config.yaml").write_text(f"dataset: {{path: {dataset}}}")
        return Trial(folder, {key: str(value) for key, value in values.items()})

    return make


def right_on(*counts):
    """Right on so many of each fold's twenty images."""
    return np.repeat(counts, 20) > ROWS % 20


def holdout(rng):
    return np.sort(np.concatenate([rng.choice(ROWS[label == LABELS], 10, replace=False) for label in (0, 1)]))


def test_a_runs_nested_result_of_a_worked_example():
    summary = results_of({"one": right_on(20, 10, 10), "two": right_on(10, 14, 14)}, FOLDS).summary()
    assert summary["best"] == "one"
    assert summary["nested"]["classifiers"] == ["two", "one", "one"]
    assert summary["nested"]["mean_class_accuracy"] == 0.5
    assert summary["nested"]["intervals"]["accuracy"] == pytest.approx([0.3773, 0.6227], abs=1e-4)
    assert results_of({"one": right_on(20, 10, 10)}, FOLDS[:1]).summary()["nested"] is None


def test_on_noise_a_runs_nested_result_is_chance_and_that_of_its_best_is_not():
    rng, old, new = np.random.default_rng(0), [], []
    for _ in range(150):
        summary = results_of({name: rng.random(IMAGES) < 0.5 for name in "pqrs"}, FOLDS).summary()
        old.append(summary["classifiers"][summary["best"]]["mean_class_accuracy"])
        new.append(summary["nested"]["mean_class_accuracy"])
    assert abs(np.mean(new) - 0.5) < 3 * sem(new) < np.mean(old) - 0.5


@pytest.mark.parametrize("design", ["folds", "repeats", "swept seed", "a split each"])
def test_on_noise_the_quoted_result_is_chance_and_the_winners_is_not(trial, design, monkeypatch):
    monkeypatch.setattr("bovw.results.statistics._FLIPS", 1)  # Standings play no part.
    rng, old, new = np.random.default_rng(0), [], []
    for _ in range(50):
        trials, tests = [], FOLDS if design == "folds" else [holdout(rng) for _ in range(3)]
        for k in range(4):
            rights = {name: rng.random(IMAGES) < 0.5 for name in "pq"}
            if design == "swept seed":
                seeds = [{"evaluation.seed": seed} for seed in range(3)]
                trials += [
                    trial(rights, [test], k=k, **seed) for test, seed in zip(tests, seeds, strict=True)
                ]
            elif design == "a split each":
                trials.append(trial(rights, [holdout(rng) for _ in range(3)], k=k))
            else:
                trials.append(trial(rights, tests, k=k))
        board = rank(trials)
        assert board.quote.kind == "nested"
        old.append(board.rows[0].mean("mean_class_accuracy"))
        new.append(board.quote.metrics["mean_class_accuracy"])
    assert abs(np.mean(new) - 0.5) < 3 * sem(new) < np.mean(old) - 0.5


def test_the_nested_result_is_in_every_file(trial, tmp_path):
    board = rank(
        [trial({"svm": right_on(10, 14, 14)}, FOLDS, k=1), trial({"svm": right_on(20, 10, 10)}, FOLDS, k=2)]
    )
    write_sweep(tmp_path, board, page=True)
    quoted = json.loads((tmp_path / "sweep.json").read_text())["quoted"]
    assert [(own["folder"], own["split"]) for own in quoted["choices"]] == [("0", 0), ("1", 1), ("1", 2)]
    answers = [
        (row["label"], row["svm"])
        for own in quoted["choices"]
        for row in csv_rows(tmp_path / own["folder"] / "predictions.csv")
        if row["split"] == str(own["split"])
    ]
    assert quoted["mean_class_accuracy"] == balanced_accuracy_score(*zip(*answers, strict=True)) == 0.5
    rows = csv_rows(tmp_path / "leaderboard.csv")
    assert [(row["quoted"], row["quoted_mean_class_accuracy"]) for row in rows] == [
        ("nested", "0.5"),
        ("", ""),
    ]
    for text in (board.text(), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert (
            "Quote the nested cross-validation result: 50.0% balanced accuracy (95% interval 37.7 to 62.3)"
            in text
        )
        assert "#1 in 2, #2 in 1" in text


def test_a_tie_within_a_split_is_not_settled_by_the_other_splits(trial):
    board = rank(
        [trial({"svm": right_on(0, 10, 10)}, FOLDS, k=1), trial({"svm": right_on(20, 10, 10)}, FOLDS, k=2)]
    )
    assert board.quote.metrics["accuracy"] == pytest.approx(20 / 60)


def test_one_shared_split_quotes_the_mean_of_the_winners_seeds(trial):
    counts = {(1, 0): (8, 20, 20), (1, 1): (12, 20, 16), (2, 0): (20, 10, 10), (2, 1): (20, 20, 20)}
    board = rank(
        trial({"svm": right_on(*own)}, FOLDS[:1], k=k, seed=seed) for (k, seed), own in counts.items()
    )
    assert "Quote the winner's test result: 50.0%" in board.text()
    assert "mean of 2 seeds" in board.text()


def test_rows_with_other_splits_count_only_if_they_saw_the_winners_test_images(trial):
    winner = trial({"svm": right_on(16, 20, 20)}, FOLDS[:1], k=1)
    same_images = rank([winner, trial({"svm": right_on(10, 8, 10)}, FOLDS[1:2], k=2)])
    assert same_images.quote.metrics["accuracy"] == pytest.approx(0.6)
    assert "80.0% on those of #1; 40.0% on those of #2" in same_images.text()
    elsewhere = trial({"svm": right_on(10, 8, 10)}, FOLDS[1:2], audit_of("x"), digest="e", dataset="x", k=2)
    other_images = rank([winner, elsewhere])
    assert (other_images.quote.kind, other_images.quote.metrics["accuracy"]) == ("test", 0.8)
    assert other_images.rows[1].standing == "behind"


def test_the_given_test_part_keeps_its_result_unless_a_rival_pooled_it(trial):
    metrics = {
        "accuracy": 0.7,
        "mean_class_accuracy": 0.68,
        "intervals": {"mean_class_accuracy": [0.6, 0.75]},
    }
    given = {"given_test": {"images": 1234, "classifiers": {"nb": {}, "svm": metrics}}}
    winner = trial({"nb": right_on(4, 4, 4), "svm": right_on(18, 18, 18)}, FOLDS, extra=given, k=1)
    assert "on the 1,234 images of the given test part: 68.0%" in rank([winner]).text()
    pooled = rank([winner, trial({"svm": right_on(10, 10, 10)}, FOLDS, k=2)])
    assert pooled.given_test is None
    assert "validated on its images" in pooled.text()


def test_runs_on_another_state_of_the_data_are_neither_ranked_nor_pooled(trial):
    before = trial({"svm": right_on(20, 20, 20)}, FOLDS, digest="old", k=1, seed=0)
    after = [trial({"svm": right_on(10, 10, 10)}, FOLDS, k=k, seed=1) for k in (1, 2)]
    board = rank([*after, before])
    assert [row.standing for row in board.rows] == ["leader", "tied", "other data"]
    assert board.quote.metrics["accuracy"] == 0.5
    assert "#3 saw other images or labels" in board.text()


def test_a_remark_of_some_rows_names_them(trial):
    notes = [["All say this."], ["All say this.", "One says this."]]
    board = rank(trial({"svm": ROWS >= 0}, FOLDS, extra={"notes": own}, k=k) for k, own in enumerate(notes))
    assert board.remarks() == ["All say this.", "#2: One says this."]


def test_five_groups_are_named_as_too_few_and_are_no_tie(trial):
    audit, perfect, half = audit_of(group=6), ROWS >= 0, LABELS == 0
    results = results_of({"half": half, "perfect": perfect}, [ROWS[:30]], audit)
    assert "too few groups" in results.summary()["comparisons"][0]["verdict"]
    assert "5 independent groups" in results.notes()[0]
    assert results_of({"half": half}, FOLDS, audit).notes() == []
    board = rank(
        [trial({"svm": perfect}, [ROWS[:30]], audit, k=1), trial({"svm": half}, [ROWS[:30]], audit, k=2)]
    )
    assert board.rows[1].standing == "too few groups"
    assert "cannot be told" not in board.text()
