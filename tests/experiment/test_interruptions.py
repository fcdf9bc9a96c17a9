"""Kills and full disks leave nothing half done."""

import random
import signal
from pathlib import Path

import pytest

from bovw.bundles import load_bundle
from bovw.files import PARTIAL_PREFIX
from lab import model_arrays, outcome

# Dies just before a file takes its name, after so many others have.
KILL_AT_PER_WRITE = """
import itertools, os, sys
writes = itertools.count()
def watch(event, arguments):
    if event == "os.rename" and str(arguments[0]).startswith(os.getcwd()) and next(writes) == {}:
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
"""


def test_kills_at_random_moments_and_then_the_same_command_give_the_unbroken_result(lab):
    unbroken = lab.run("cache.dir=other")
    writes, rng = len(list(Path("other/stages").rglob("*.npz"))), random.Random(0)
    for _ in range(4):
        before = lab.cached()
        prelude = KILL_AT_PER_WRITE.format(rng.randint(3, writes // 4 + 1))
        with lab.start("run", "output=out", prelude=prelude) as child:
            assert child.wait() == -signal.SIGKILL
        assert lab.cached() > before
    lab.run("output=out")
    assert outcome(Path("out")) == outcome(unbroken.folder)
    assert model_arrays(Path("out")) == model_arrays(unbroken.folder)
    assert not list(Path("out").glob(f"{PARTIAL_PREFIX}*"))


@pytest.mark.parametrize("warm", [False, True])
def test_a_full_disk_gives_a_clear_error_and_leaves_nothing_half_written(lab, capsys, warm):
    resource = pytest.importorskip("resource")
    unbroken = lab.run(f"cache.dir={lab.cache if warm else 'other'}")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        status = lab.command("run", "output=out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    message = capsys.readouterr().err
    assert status == 2
    assert "File too large" in message
    assert str(lab.folder / "out" if warm else lab.cache) in message
    assert not Path("out/result.json").exists()
    assert not list(lab.folder.rglob(f"{PARTIAL_PREFIX}*"))
    for path in lab.cached():
        load_bundle(path)
    assert outcome(lab.run("output=out").folder) == outcome(unbroken.folder)
