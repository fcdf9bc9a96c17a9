"""The kernel decorator's disk cache, each case in a new process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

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

    def run(index=0, between="pass", **variables):
        code = (
            f"import numpy; from own.caller import answer; {between}; "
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


def test_zeros_inside_the_machine_code_are_noticed(call, tmp_path):
    call()
    (entry,) = (tmp_path / "compiled").rglob("caller.*.nbc")
    whole = bytearray(entry.read_bytes())
    start = whole.index(b"\x7fELF" if sys.platform == "linux" else b"answer") + 64
    whole[start : start + 4096] = bytes(4096)
    entry.write_bytes(whole)
    assert [call(), call()] == ["9.0 0", "9.0 1"]


def test_two_cpus_compile_into_one_folder_at_once_and_never_take_each_others_code(call, tmp_path):
    def on_both():
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda cpu: call(**cpu), [{}, {"NUMBA_CPU_NAME": "generic"}]))

    assert [on_both(), on_both()] == [["9.0 0"] * 2, ["9.0 1"] * 2]
    one, other = (tmp_path / "compiled").rglob("caller.*.nbc")
    first, second = one.read_bytes(), other.read_bytes()
    one.write_bytes(second)
    other.write_bytes(first)
    assert on_both() == ["9.0 0"] * 2


def test_callees_and_constants_count_wherever_they_lie(call, tmp_path):
    (tmp_path / "own/callee.py").unlink()
    package = tmp_path / "own/callee"
    package.mkdir()
    (package / "__init__.py").write_text("from own.callee.inner import number\n")
    (package / "sizes.py").write_text("SIZE = 1\n")
    imports = "from own import callee\nfrom own.callee.sizes import SIZE\n"
    (package / "inner.py").write_text(imports + CALLEE.format("SIZE"))
    assert [call(), call()] == ["9.0 0", "9.0 1"]
    (package / "sizes.py").write_text("SIZE = 2\n")
    assert call() == "10.0 0"
    (package / "inner.py").write_text(imports + CALLEE.format("2 * SIZE"))
    assert call() == "12.0 0"


def test_a_file_that_changes_between_import_and_compiling_leaves_nothing_stale(call):
    assert call(between=f"open('own/callee.py', 'w').write({CALLEE.format(2)!r})") == "9.0 0"
    assert call() == "10.0 0"
