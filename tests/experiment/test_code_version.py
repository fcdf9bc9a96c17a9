import re
import tomllib
from pathlib import Path

import pytest

from bovw.execution import versions

# No stored result passes through these.
NO_EFFECT = {"dask", "filelock", "jinja2", "joblib", "matplotlib", "platformdirs", "pooch", "pyyaml"}
NO_EFFECT |= {"hydra-core", "hydra-joblib-launcher", "hydra-submitit-launcher", "threadpoolctl", "tqdm"}
NO_EFFECT |= {"lazy-loader", "openpyxl", "optuna"}


@pytest.mark.parametrize(
    "name", ["jit.py", "learning/classifiers/svm.py", "learning/kernels/linear/svm.py", "new/stage.py"]
)
def test_source_counts_wherever_it_lies(tmp_path, monkeypatch, name):
    monkeypatch.setattr(versions, "_PACKAGE", tmp_path)

    def version_with(file, text):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(text)
        return versions.code_version.__wrapped__()

    first = version_with(name, "C = 1")
    assert version_with(name, "C = 2") != first
    assert version_with(name, "C = 1") == version_with("report/run.py", "TITLE = 'Run'") == first


def test_each_dependency_counts_or_is_known_to_change_no_result():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lists = [
        project["dependencies"],
        *(extras[name] for name in extras.keys() - {"test", "lint", "benchmark", "docs"}),
    ]
    names = {re.split(r"[^\w-]", line)[0] for lines in lists for line in lines}
    # Numba brings llvmlite, and OpenCV is asked itself, since it has four distributions.
    assert (names - NO_EFFECT - {"opencv-python-headless"}) | {"llvmlite"} == set(versions.LIBRARIES)
