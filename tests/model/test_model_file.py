import os
import pickle
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bovw
from bovw.bundles import load_bundle, save_bundle
from bovw.model import loading, parts
from bovw.model.undescribed import NoDescriptors
from synthetic import class_folders
from trained import small_run


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A model with every optional part: a projection, a mixture, IDF and sparse support vectors."""
    root = tmp_path_factory.mktemp("file")
    recipe = {"encoding": {"kind": "soft", "tfidf": True}, "vocabulary": {"kind": "gmm", "size": 4}}
    return (
        small_run(
            root / "run", class_folders(root / "data"), classifiers={"svm": {"kernel": "chi2"}}, **recipe
        )
        / "model.npz"
    )


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_model_is_refused(saved, share, tmp_path):
    whole = saved.read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(bovw.InputError, match=r"cut\.npz is damaged"):
        bovw.load(tmp_path / "cut.npz")


def test_one_changed_weight_is_noticed(saved, tmp_path):
    damaged = bytearray(saved.read_bytes())
    damaged[damaged.index(load_bundle(saved)[1]["scorer.weights"].tobytes("A"))] ^= 1
    (tmp_path / "model.npz").write_bytes(damaged)
    with pytest.raises(bovw.InputError, match="damaged"):
        bovw.load(tmp_path)


def test_foreign_files_are_refused_and_no_pickle_is_opened(tmp_path):
    trap = Trap(tmp_path / "sprung")
    (tmp_path / "pickled").write_bytes(pickle.dumps(trap))
    np.savez(tmp_path / "objects.npz", header=np.array([trap]))
    np.savez(tmp_path / "arrays.npz", weights=np.ones(3))
    save_bundle(tmp_path / "entry.npz", {"format": 1}, {})
    for path in list(tmp_path.iterdir()):
        with pytest.raises(bovw.InputError, match="not a bovw model"):
            bovw.load(path)
    assert not (tmp_path / "sprung").exists()


def test_a_later_format_asks_for_an_upgrade(saved, tmp_path):
    header, arrays = load_bundle(saved)
    save_bundle(tmp_path / "model.npz", header | {"format": parts.FORMAT + 1}, arrays)
    with pytest.raises(bovw.InputError, match=f"format {parts.FORMAT + 1}.*Upgrade"):
        bovw.load(tmp_path)


def test_a_model_that_unpacks_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(loading, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(bovw.InputError, match="unpacks to more than"):
        bovw.load(saved)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("channel0.codebook.means", lambda array: array[:-1]),
        ("channel0.codebook.weights", lambda array: array.astype(np.float16)),
        ("channel0.codebook.covariances", lambda array: array * 0),
        ("channel0.projection.axes", lambda array: array * 1e12),
        ("channel0.projection.mean", lambda array: array * np.nan),
        ("scorer.support.indices", lambda array: array.astype(np.int32) + 10**6),
        ("scorer.weights", lambda array: array[:, :-1]),
        ("weighting.edges", lambda array: array + 1),
        ("weighting.idf", lambda array: array[:-1]),
        ("weighting.shares", lambda array: array * 1e300),
    ],
)
def test_an_array_that_would_mislead_a_kernel_is_refused(saved, name, change, tmp_path):
    header, arrays = load_bundle(saved)
    save_bundle(tmp_path / "model.npz", header, arrays | {name: change(arrays[name])})
    with pytest.raises(bovw.InputError, match="not a valid bovw model"):
        bovw.load(tmp_path)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    data = class_folders(folder / "data")
    return small_run(folder / "run", data, classifiers=["svm"], compute={"gram_rows": 8}) / "model.npz"


def test_a_table_is_stored_in_format_2(table):
    assert load_bundle(table)[0]["format"] == 2
    assert bovw.load(table).scorer.feature_map == "table"


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("seen.sketches", lambda array: array + 1),
        ("seen.sketches", lambda array: array[:-1]),
        ("seen.sketches", lambda array: array.astype(np.float64)),
        ("seen.sketch_starts", lambda array: array[::-1]),
        ("seen.sketch_starts", lambda array: array[:0]),
        ("seen.fingerprints", lambda array: array[:, 1:]),
        ("seen.sizes", lambda array: 0 * array),
        ("seen.digests", lambda array: array.ravel()),
        ("seen.duplicates", lambda array: np.array("all")),
        ("scorer.knots", lambda array: array.astype(np.float64)),
        ("scorer.knots", lambda array: array.ravel()),
        ("scorer.knots", lambda array: array.reshape(-1, 3)),
        ("scorer.knots", lambda array: array[:, :1]),
        ("scorer.knots", lambda array: array[:, :-1]),
        ("scorer.knots", lambda array: array + 1),
        ("scorer.knots", lambda array: -array),
        ("scorer.knots", lambda array: array * np.nan),
        ("scorer.lift", lambda array: np.array("rbf")),
        ("scorer.weights", lambda array: array[:-1]),
    ],
)
def test_a_table_that_would_mislead_its_kernel_is_refused(table, name, change, tmp_path):
    header, arrays = load_bundle(table)
    save_bundle(tmp_path / "model.npz", header, arrays | {name: change(arrays[name])})
    with pytest.raises(bovw.InputError, match="not a valid bovw model"):
        bovw.load(tmp_path)


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(tree[key])


@settings(max_examples=150)
@given(st.data())
def test_an_altered_header_is_refused_or_predicts(saved, data):
    header, arrays = load_bundle(saved)
    holder, key = data.draw(st.sampled_from(list(places(header))))
    holder[key] = data.draw(
        st.sampled_from([None, -1, 0, 3, 1e30, float("nan"), "", "class0", "vlad", "os.system", [], {}])
    )
    save_bundle(altered := saved.with_name("altered.npz"), header, arrays)
    with suppress(bovw.InputError):
        model = bovw.load(altered)
        assert len(set(model.classes)) == 3
        if not isinstance(next(model.outcomes(np.eye(64))), NoDescriptors):  # As with a tiny max_size.
            assert model.predict_proba(np.eye(64)).sum() == pytest.approx(1)
