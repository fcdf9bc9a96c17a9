"""Whatever the cache loses, and however that is computed again, the entries that meet belong together."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bovw
from bovw.encoding.channel import Channel
from bovw.execution.cache import Cache
from bovw.experiment import run, writing
from bovw.model import fitting
from lab import model_arrays
from synthetic import class_folders
from trained import csv_rows, small_run

STAGES = "sample", "vocabulary", "codes", "weighting", "gram", "classifier", "scores"
ENCODINGS = {
    "histogram": {"kind": "histogram", "tfidf": True, "blend": True, "grids": ["1x1", "2x2"]},
    "fisher": {"kind": "fisher"},
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("data"), split=True)


@contextmanager
def another_cpu(vocabulary=0, noise=0.0):
    """Fits other words from the same sample, and moves the descriptors before they are encoded."""
    fit, rows = fitting.fit_channel, Channel.rows

    def moved(channel, described):
        exact = rows(channel, described)
        return exact + noise * np.random.default_rng(0).standard_normal(exact.shape, np.float32)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "fit_channel", lambda *given: fit(*given[:4], vocabulary, *given[5:]))
        patch.setattr(Channel, "rows", moved)
        yield


def prune(folder, *stages):
    for stage in stages:
        shutil.rmtree(folder / "cache/stages" / stage, ignore_errors=True)


def watched_run(folder, data, **settings):
    """Return a run's folder, and its split's audit, models and outcomes."""
    finished, score = [], run.score_models

    def watch(fitted, trained, audit, split):
        models = {name: own.model for name, own in trained.items()}
        finished.append((audit, models, score(fitted, trained, audit, split)))
        return finished[-1][-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "score_models", watch)
        patch.setattr(writing, "write_pictures", lambda *_: None)
        return small_run(Path(tempfile.mkdtemp(dir=folder)), data, **settings), *finished[-1]


def checked_run(folder, data, encoding, c=1):
    """Run, and require that every classifier's model gives the run's scores from the image files."""
    output, audit, models, outcomes = watched_run(
        folder, data, encoding=ENCODINGS[encoding], classifiers={"naive_bayes": {}, "svm": {"C": c}}
    )
    paths = [audit.items[row].path for row in outcomes["svm"].test_rows]
    for name, model in models.items():
        assert model.decision_function(paths) == pytest.approx(outcomes[name].test_scores, rel=1e-3, abs=1e-4)
    saved, rows = bovw.load(output), csv_rows(output / "predictions.csv")
    assert saved.predict([data / row["path"] for row in rows]).tolist() == [row[saved.name] for row in rows]
    return output


@pytest.mark.parametrize("encoding", ENCODINGS)
@settings(max_examples=6)
@given(
    st.lists(st.tuples(st.sets(st.sampled_from(STAGES)), st.integers(0, 99), st.integers(0, 2)), max_size=3)
)
@example([({"vocabulary"}, 0, 1)])
@example([({"vocabulary", "codes", "scores"}, 0, 1), ({"vocabulary", "classifier"}, 0, 0)])
def test_a_model_gives_its_runs_predictions_after_any_pruning(data, tmp_path_factory, encoding, steps):
    folder = tmp_path_factory.mktemp("runs")
    checked_run(folder, data, encoding)
    for stages, seed, vocabulary in steps:
        prune(folder, *stages)
        rng = np.random.default_rng(seed)
        for path in sorted((folder / "cache/stages").rglob("*.npz")):
            if rng.random() < seed / 200:
                path.unlink()
        with another_cpu(vocabulary):
            output = checked_run(folder, data, encoding, c=1 + seed % 2)
    if steps:  # With those words and nothing else, the run gives the same model.
        prune(folder, *set(STAGES) - {"vocabulary"})
        assert model_arrays(checked_run(folder, data, encoding, c=1 + seed % 2)) == model_arrays(output)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_two_runs_that_fit_one_vocabulary_differently_at_once(data, tmp_path, monkeypatch, encoding):
    put, rivals = Cache.put, []

    def overtaken(cache, stage, key, entry):
        if stage == "vocabulary" and not rivals:
            rivals.append(stage)
            with another_cpu(vocabulary=1):
                rivals.append(checked_run(tmp_path, data, encoding))
        put(cache, stage, key, entry)

    monkeypatch.setattr(Cache, "put", overtaken)
    slower = checked_run(tmp_path, data, encoding)
    assert (
        model_arrays(rivals[1]) != model_arrays(slower) == model_arrays(checked_run(tmp_path, data, encoding))
    )


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("naive_bayes_too", [False, True])
def test_kernel_values_are_not_mixed_with_codes_that_were_rounded_otherwise(
    data, tmp_path, encoding, naive_bayes_too
):
    def svm(c):
        classifiers = {"naive_bayes": {"smoothing": c}} if naive_bayes_too else {}
        classifiers["svm"] = {"C": c}
        _, _, models, outcomes = watched_run(tmp_path, data, encoding=encoding, classifiers=classifiers)
        return models["svm"].scorer.weights.tolist(), outcomes["svm"].test_scores.tolist()

    svm(1)
    prune(tmp_path, "codes")
    with another_cpu(noise=0.05):
        mixed = svm(2)
        prune(tmp_path, "gram", "classifier", "scores")
        assert mixed == svm(2)


def test_a_model_that_is_made_later_must_give_the_stored_answers(data, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "write_pictures", lambda *_: None)
    score = run.score_models

    def with_one_mistake(row):
        def changed(fitted, trained, audit, split):
            outcomes = score(fitted, trained, audit, split)
            svm, scores = outcomes["svm"], outcomes["svm"].test_scores
            scores[:] = np.eye(3)[[svm.classes.index(audit.items[own].label) for own in svm.test_rows]]
            scores[row] = np.roll(scores[row], 1)
            return outcomes

        return changed

    monkeypatch.setattr(run, "score_models", with_one_mistake(0))
    small_run(tmp_path / "run", data, publish=False)
    monkeypatch.setattr(run, "score_models", with_one_mistake(1))
    with pytest.raises(bovw.InputError, match="Run it anew"):
        small_run(tmp_path / "run", data)
    assert not (tmp_path / "run/model.npz").exists()
