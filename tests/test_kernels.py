"""The kernel decorator's disk cache, each case in a new process."""

import os
import subprocess
import sys

import pytest

CALLEE = "from bovw.jit import inlined\n\n@inlined\ndef number():\n    return {}\n"
CALLER = """
from bovw import simd
from bovw.jit import kernel
from own.callee import number

@kernel
def answer(values, index):
    return number() + simd.total(simd.load(values, index))
"""


@pytest.fixture
def call(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/caller.py").write_text(CALLER)
    (tmp_path / "own/callee.py").write_text(CALLEE.format(1))

    def run(index=0, **variables):
        code = (
            "import numpy; from own.caller import answer; "
            f"print(answer(numpy.ones(16, 'f4')[:9], {index}), sum(answer.stats.cache_hits.values()))"
        )
        environment = (
            os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "compiled"), "NUMBA_BOUNDSCHECK": "0"} | variables
        )
        done = subprocess.run(
            [sys.executable, "-Bc", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.stdout.strip() or done.stderr

    return run


def test_entries_are_reused_until_damaged_or_stale(call, tmp_path):
    assert [call(), call()] == ["9.0 0", "9.0 1"]
    for entry in (tmp_path / "compiled").rglob("*.nb?"):
        entry.write_bytes(entry.read_bytes()[:40])
    assert call() == "9.0 0"
    (tmp_path / "own/callee.py").write_text(CALLEE.format(2))
    assert call() == "10.0 0"


def test_bounds_checking_reaches_vector_loads(call):
    assert call(index=2) == "9.0 0"
    assert "IndexError" in call(index=2, NUMBA_BOUNDSCHECK="1")
