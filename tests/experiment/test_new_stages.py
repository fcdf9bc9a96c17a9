"""An encoding that is only a class and a line in the table must run, sweep, load and explain rightly."""

from dataclasses import dataclass

import numpy as np
import pytest

import bovw
from bovw.config.compose import Request
from bovw.encoding.histogram import Histogram
from bovw.encoding.kinds import ENCODERS
from bovw.experiment.trials import plan_trials
from synthetic import class_folders
from trained import small_run


@dataclass(frozen=True)
class Capped(Histogram):
    most: int = 1

    def code(self, rows, places, codebook):
        return np.minimum(
            super().vector(super().code(rows, places, codebook), len(codebook.means)), self.most
        )

    def vector(self, code, words):
        return code


@dataclass(frozen=True)
class Presence(Histogram):
    def vector(self, code, words):
        return np.minimum(super().vector(code, words), 1)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setitem(ENCODERS, "capped", Capped)
    monkeypatch.setitem(ENCODERS, "presence", Presence)
    return class_folders(tmp_path / "data", classes=2)


def test_it_is_an_option_of_its_group_with_no_file(data):
    plans = plan_trials(Request.read(None, ["encoding=glob(cap*)", "encoding.most=2"], sweeping=True))
    assert [plan.config.recipe.encoding for plan in plans] == [Capped(most=2)]


def test_its_settings_are_part_of_the_cache_key(data, tmp_path):
    for most in (1, 3):
        encoding = {"kind": "capped", "most": most}
        model = bovw.load(small_run(tmp_path / f"run{most}", data, encoding=encoding, classifiers=["svm"]))
        image = sorted(data.glob("*/*"))[0]
        own = model.chain.weighted(model.chain.vectors([model.chain.codes(model.chain.recipe.read(image))]))
        alone = small_run(tmp_path / f"alone{most}/run", data, encoding=encoding, classifiers=["svm"])
        np.testing.assert_array_equal(model.scorer(own), bovw.load(alone).decision_function(image))


def test_evidence_that_does_not_add_up_is_not_called_exact(data, tmp_path):
    model = bovw.load(small_run(tmp_path / "run", data, encoding="presence", classifiers=["svm"]))
    assert not model.explain(sorted(data.glob("*/*"))[0]).exact
