import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from distributed import Client

from bovw.data.audit import digest_file
from bovw.errors import InputError
from bovw.execution import cluster
from bovw.execution.pictures import ImageFile, Pictures
from bovw.imaging.reading.pixels import PixelSettings
from lab import model_arrays, outcome, process, wait_until

# The first worker that encodes an image dies: the vocabulary has been sent by then.
DYING_STAGE = """
import os, pathlib
def stage(image):
    if "BOVW_TEST_WORKER" in os.environ and list(pathlib.Path(CACHE).glob("stages/vocabulary/*.npz")):
        try:
            os.close(os.open(CACHE + "/died", os.O_CREAT | os.O_EXCL))
            os.kill(os.getpid(), 9)
        except FileExistsError:
            pass
    return image
"""
ON_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def start_scheduler(stack, folder):
    file = folder / "scheduler.json"
    arguments = "scheduler", *ON_LOOPBACK, "--port", "0", "--scheduler-file", str(file)
    scheduler = stack.enter_context(process("-m", "dask", *arguments, stderr=subprocess.DEVNULL))
    wait_until(lambda: file.exists() and file.read_text().endswith("}"))
    return scheduler, json.loads(file.read_text())["address"]


def start_workers(stack, address, folder, count):
    source = str(Path(cluster.__file__).parents[2])
    environment = os.environ | {"BOVW_TEST_WORKER": "1", "PYTHONPATH": os.pathsep.join([str(folder), source])}
    arguments = (
        "worker",
        address,
        *ON_LOOPBACK,
        "--nthreads",
        "1",
        "--no-nanny",
        "--local-directory",
        str(folder),
    )
    workers = [
        stack.enter_context(
            process("-m", "dask", *arguments, env=environment, cwd=folder, stderr=subprocess.DEVNULL)
        )
        for _ in range(count)
    ]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(count)
    return workers


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A scheduler's address, its two workers, and their folder."""
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        _, address = start_scheduler(stack, folder)
        yield address, start_workers(stack, address, folder, 2), folder


def test_a_killed_worker_loses_nothing(lab, running):
    address, workers, folder = running
    (folder / "dying.py").write_text(f"CACHE = {str(lab.cache)!r}{DYING_STAGE}")
    sys.path.append(str(folder))
    remote = lab.run("preprocess=dying.stage", "compute=dask", f"compute.address={address}")
    assert sorted(worker.poll() is None for worker in workers) == [False, True]
    local = lab.run("cache.dir=other")
    assert outcome(remote.folder) == outcome(local.folder)


def test_files_that_workers_cannot_see_are_an_error_and_not_skipped(lab, running):
    only_here = Path("data/test/class0/00.png")  # The workers have another working folder.
    with cluster.cluster_workers(running[0], 1) as workers:
        with pytest.raises(InputError, match="shared file system"):
            workers.check_access(only_here)
        with pytest.raises(InputError, match="shared file system"):
            workers.share(lambda files: [Pictures()(file, 64, PixelSettings()) for file in files])(
                [ImageFile(only_here, digest_file(only_here))]
            )


def test_a_plug_in_that_workers_lack_is_named(lab, running):
    Path("only_here.py").write_text("def stage(image):\n    return image")
    with pytest.raises(InputError, match=r"only_here.*PYTHONPATH"):
        lab.run("preprocess=only_here.stage", "compute=dask", f"compute.address={running[0]}")


def test_workers_with_another_bovw_are_refused(lab, running, monkeypatch):
    versions = cluster.library_versions() | {"bovw": "99"}
    monkeypatch.setattr(cluster, "library_versions", lambda: versions)
    with pytest.raises(InputError, match="this machine has 99"):
        lab.run("compute=dask", f"compute.address={running[0]}")


def test_a_scheduler_with_no_workers_and_one_that_dies_are_named(lab, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.1)
    with ExitStack() as stack:
        scheduler, address = start_scheduler(stack, lab.folder)
        with pytest.raises(InputError, match="no workers"):
            lab.run("compute=dask", f"compute.address={address}")
        with Client(address, set_as_default=False, timeout=1) as client:
            task = cluster._share(client, list)
            scheduler.kill()
            with pytest.raises(InputError, match="has gone"):
                task([])


def test_an_unreachable_scheduler_fails(lab, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}"):
            lab.run("compute=dask", f"compute.address={address}")
        assert lab.command("sweep", "seed=0,1", "compute=dask", f"compute.address={address}") == 2
    assert not list(Path("outputs").iterdir())


def test_a_missing_extra_is_named(lab, monkeypatch):
    monkeypatch.delitem(sys.modules, "bovw.execution.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\.\[cluster\]"):
        lab.run("compute=dask")


def test_a_local_cluster_keeps_to_loopback_and_gives_the_local_model(lab, monkeypatch):
    listening, check = set(), cluster._check_access

    def look(client, path):
        for member in (psutil.Process(), *psutil.Process().children(recursive=True)):
            if member.status() != psutil.STATUS_ZOMBIE:
                listening.update(
                    link.laddr.ip for link in member.net_connections() if link.status == "LISTEN"
                )
        check(client, path)

    monkeypatch.setattr(cluster, "_check_access", look)
    remote = lab.run("compute=dask", "encoding=fisher")
    assert listening == {"127.0.0.1"}
    assert model_arrays(remote.folder) == model_arrays(lab.run("cache.dir=other", "encoding=fisher").folder)


def test_workers_that_hold_a_plug_ins_old_code_are_refused(lab, running):
    address, _, folder = running
    sys.path.append(str(folder))
    source = "CALLS = []\ndef stage(image):\n    CALLS.append(1)\n    return image ** {}\n"
    settings = "preprocess=outdated.stage", "compute=dask", f"compute.address={address}"
    (folder / "outdated.py").write_text(source.format(1))
    lab.run(*settings)
    lab.run(*settings, "seed=1")
    (folder / "outdated.py").write_text(source.format(0.5))
    with pytest.raises(InputError, match=r"other code.*outdated\.stage"):
        lab.run(*settings)


NOTEBOOK = """
import dataclasses, functools, numba, numpy as np
CALLS, RNG = [], np.random.default_rng(0)
@numba.njit
def square(image):
    return image * image
def twice(function):
    return functools.wraps(function)(lambda image: function(function(image)))
@twice
def stage(image):
    return square(image)
@dataclasses.dataclass
class Rows:
    width: int = 16
    def __call__(self, image):
        CALLS.append(RNG.random())
        return image[::4, : self.width]
"""


def test_a_notebooks_plug_ins_run_on_workers(lab, running, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := type(sys)("__main__"))
    exec(NOTEBOOK, vars(notebook))
    settings = "preprocess=__main__.stage", "features=[__main__.Rows]"
    remote = lab.run(*settings, "compute=dask", f"compute.address={running[0]}")
    assert model_arrays(remote.folder) == model_arrays(lab.run(*settings, "cache.dir=other").folder)
