"""Every kernel of the package runs with bounds checks on.

The checks keep loops from vectorising, so the other tests go without: they test the code that users run.
"""

import hashlib
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
RUNNER = TESTS / "bounds/checked_pytest.py"
#: The tests that vary sizes. A new kernel needs a case in one of them, or in one more.
FILES = [
    "bounds/test_edge_sizes.py",
    "encoding/test_encoders.py",
    "encoding/test_functions.py",
    "features/test_dense_sift.py",
    "features/test_raw_patches.py",
    "features/test_sift_properties.py",
    "imaging/test_toolbox_properties.py",
    "learning/test_gram.py",
    "learning/test_kmeans.py",
    "learning/test_knots.py",
]
CAUGHT = """
import numpy as np
import pytest
from bovw.learning.clustering.kmeans import squared_errors

def test_caught():
    rows = np.zeros((1, 1), np.float32)
    with pytest.raises(IndexError):
        squared_errors(rows, rows, np.ones(1, np.int32))
"""


@pytest.fixture
def checked_pytest(pytestconfig, tmp_path):
    cache = getattr(pytestconfig, "cache", None)
    kernels = cache.mkdir("checked_kernels") if cache else tmp_path
    # The runner decides what is compiled in.
    kernels /= hashlib.sha256(RUNNER.read_bytes()).hexdigest()[:16]
    return lambda *files: subprocess.run(
        [sys.executable, RUNNER, kernels, *files], capture_output=True, text=True
    )


def test_every_kernel_runs_and_stays_inside_its_arrays(checked_pytest):
    done = checked_pytest(*(TESTS / name for name in FILES))
    assert done.returncode == 0, done.stdout + done.stderr


def test_idle_kernels_and_caught_errors_are_reported(checked_pytest, tmp_path):
    (tmp_path / "test_caught.py").write_text(CAUGHT)
    done = checked_pytest(tmp_path / "test_caught.py")
    assert done.returncode == 1 and "1 passed" in done.stdout, done.stdout + done.stderr
    assert "A kernel went out of bounds." in done.stdout
    assert "Never ran: bovw.learning.clustering.kmeans._add_rows" in done.stdout
    assert "Never ran: bovw.learning.clustering.kmeans.squared_errors" not in done.stdout
