import json

import numpy as np
import pytest

import bovw
from bovw.learning.kernels.gram import KERNELS
from synthetic import class_folders, stripes
from trained import small_run

ADDITIVE = [{"svm": {"kernel": kernel}} for kernel in KERNELS if kernel != "rbf"]
BAYES = [{"naive_bayes": {"variant": variant}} for variant in ("multinomial", "bernoulli", "gaussian")]
EXACT = [
    *({"encoding": kind, "classifiers": own} for kind in ("histogram", "soft") for own in BAYES + ADDITIVE),
    {"classifiers": {"ridge": {"kernel": "chi2"}}, "compute": {"gram_rows": 8}},
    {"classifiers": ["svm"], "compute": {"gram_rows": 8}},
    {"encoding": {"kind": "soft", "tfidf": True, "norm": "l2"}, "vocabulary": {"kind": "gmm", "size": 4}},
    {"features": {"dense_sift": {"scales": [1, 0.5], "mirror": True}, "color_stats": {}}},
]
APPROXIMATE = [
    {
        "encoding": {"kind": "fisher", "grids": ["1x1"], "position": 0},
        "vocabulary": {"size": 1},
        "classifiers": ["svm"],
    },
    {"encoding": {"grids": ["1x1"]}, "classifiers": {"svm": {"kernel": "rbf"}}},
    {"features": ["color_histogram"], "classifiers": ["svm"]},
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("data"), classes=2, colour=True)


@pytest.fixture(scope="module")
def halves():
    """A wide image with class0 on the left and class1 on the right."""
    return np.hstack([stripes(label, 2, 96, np.random.default_rng(1), colour=True) for label in (0, 1)])


@pytest.mark.parametrize("settings", EXACT, ids=json.dumps)
def test_the_heat_and_the_bias_add_up_to_the_score(settings, data, halves, tmp_path):
    model = bovw.load(small_run(tmp_path / "run", data, **settings))
    for image in (halves, halves[:70, :130], halves[:3], np.zeros((4, 4))):
        for label, score in zip(model.classes, model.decision_function(image)[0], strict=True):
            found = model.explain(image, label)
            assert found.exact
            slack = 1e-4 * (np.abs(found.heat).sum() + abs(found.bias))
            assert found.heat.sum() + found.bias == pytest.approx(score, abs=slack)


@pytest.mark.parametrize(
    "settings", [{"classifiers": BAYES[0]}, {"classifiers": ADDITIVE[1]}, *APPROXIMATE], ids=json.dumps
)
def test_the_evidence_lies_on_the_half_that_shows_the_class(settings, data, halves, tmp_path):
    model = bovw.load(small_run(tmp_path / "run", data, **settings))
    for label, side in (("class0", 1), ("class1", -1)):
        found = model.explain(halves, label)
        left, right = (half.sum() for half in np.hsplit(found.heat, 2)[::side])
        assert left > 0 > right
        assert found.exact == (settings not in APPROXIMATE)
        red, _, blue = np.hsplit(found.overlay(), 2)[::side][0].mean(axis=(0, 1))
        assert red > blue
    assert model.explain(halves[:, 96:]).label == "class1"
    assert np.isfinite(model.explain(np.zeros((4, 4))).heat).all()
