"""Per-image work on Dask's workers. They read the images themselves, and send back only the results."""

import hashlib
import io
import logging
import os
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from bovw.data.audit import digest_file
from bovw.errors import InputError
from bovw.execution.pictures import ImageFile
from bovw.execution.versions import code_version, library_versions
from bovw.execution.workers import Task, Workers, keep_to_one_thread
from bovw.plugins.plugin import Plugin
from bovw.plugins.snapshot import Parts
from bovw.specs import Spec

try:
    import cloudpickle
    import dask
    from distributed import Client, Future, KilledWorker, LocalCluster
except ImportError:
    raise InputError(
        'compute=dask needs the extra "cluster". In bovw\'s folder, run: pip install ".[cluster]"'
    ) from None

CONNECT_SECONDS = 4
#: How long to wait for a first worker, and for another when all have gone.
WORKER_SECONDS = 30

_LOOPBACK = "127.0.0.1"
_DASK_SETTINGS = {
    # A vocabulary is a large task on purpose.
    "distributed.admin.large-graph-warning-threshold": "4GB",
    # With Dask's own value, each image's arrays would be fresh pages from the system.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
}
_LEAVE_CTRL_C_TO_THE_PARENT = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
_SAME_INSTALL = "Install the same bovw, with the same libraries, for the scheduler and every worker."


@contextmanager
def cluster_workers(address: str | None, workers: int) -> Iterator[Workers]:
    """Join the scheduler at `address`, or start `workers` one-thread processes on this machine."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_DASK_SETTINGS))
        client = stack.enter_context(_connect(address or stack.enter_context(_local_cluster(workers))))
        _await_worker(client)
        _require_same_install(client)
        # With two batches per thread, none waits for its next one to be sent.
        slots = 2 * sum(client.nthreads().values())
        yield Workers(workers, slots, partial(_share, client), partial(_check_access, client))


def _local_cluster(workers: int) -> LocalCluster:
    # Even with no dashboard, each process serves its health over HTTP.
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        preload=[_LEAVE_CTRL_C_TO_THE_PARENT],
        silence_logs=logging.CRITICAL,
    )


def _connect(scheduler: str | LocalCluster) -> Client:
    patience = {"timeout": CONNECT_SECONDS} if isinstance(scheduler, str) else {}
    try:
        return Client(scheduler, set_as_default=False, **patience)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler}: {str(error).rstrip('.')}. "
            "Start one with `dask scheduler` and give the address that it prints, "
            "or leave compute.address out for a local cluster."
        ) from None


def _await_worker(client: Client) -> None:
    deadline = time.monotonic() + WORKER_SECONDS
    while not client.nthreads():
        if time.monotonic() > deadline:
            address = client.scheduler.address
            raise InputError(
                f"The Dask scheduler at {address} has had no workers for {WORKER_SECONDS} s. "
                f"Start some with `dask worker {address}`."
            )
        time.sleep(0.2)


def _require_same_install(client: Client) -> None:
    """What workers send back is cached under the versions of this machine."""
    try:
        found = client.run(_install)
    except (ImportError, AttributeError) as error:
        raise InputError(f"A Dask worker cannot load this bovw: {error}. {_SAME_INSTALL}") from None
    ours = _install()
    for worker, theirs in found.items():
        for name, version in ours.items():
            if theirs.get(name) != version:
                raise InputError(
                    f"The Dask worker {worker} has {name} {theirs.get(name)}, "
                    f"and this machine has {version}. {_SAME_INSTALL}"
                )


def _install() -> dict[str, str]:
    return library_versions() | {"bovw source": code_version()[:8]}


def _check_access(client: Client, path: Path) -> None:
    ours = digest_file(path)
    for worker, theirs in client.run(_digest, path).items():
        if theirs != ours:
            raise _unseen(f"The Dask worker {worker}", path)


def _digest(path: Path) -> str | None:
    return digest_file(path) if os.access(path, os.R_OK) else None


def _unseen(worker: str, path: Path) -> InputError:
    return InputError(
        f"{worker} cannot read {path}, or has another file there. Every worker must see the images under "
        "the same path: put them, and cache.dir for an archive or a named data set, on a shared file system."
    )


class _Pickler(cloudpickle.Pickler):
    """Workers import a plug-in for themselves, so it travels with what they must find."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Plugin):
            return super().reducer_override(value)
        # What a script or a notebook has made is sent whole, and its file is not there.
        parts = value.history().steady_parts().items()
        expected = {place: part for place, part in parts if not part.startswith("made in __main__:")}
        return _same_plugin, (value.name, value.target, value.settings, expected, value.libraries())


def _same_plugin(
    name: str, target: Callable[..., Any], settings: Spec, parts: Parts, libraries: dict[str, str]
) -> Plugin:
    plugin = Plugin(name, target, settings)
    history = plugin.history()
    # On a worker, only the plug-in itself can change anything.
    history.held = found = history.snapshot()
    if not (parts.items() <= found.parts.items() and libraries.items() <= found.libraries.items()):
        raise InputError(
            f"A Dask worker has other code, values or libraries for the plug-in {name} than this process. "
            "Give every worker the same files, and start the workers again after an edit."
        )
    return plugin


def _share(client: Client, task: Task) -> Task:
    # Scattered data is lost with the workers that hold it, but a task's result can be made again.
    buffer = io.BytesIO()
    _Pickler(buffer).dump(task)
    pickled = buffer.getvalue()
    state = client.submit(bytes, pickled, key=f"bovw-state-{hashlib.sha256(pickled).hexdigest()}")
    return partial(_run_remotely, client, state)


def _run_remotely(client: Client, state: Future, files: list[ImageFile]) -> list[Any]:
    try:
        # Pickled, or Dask would search each batch for futures.
        future = client.submit(_run_batch, state, pickle.dumps(files), pure=False)
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=CONNECT_SECONDS)
            _await_worker(client)
    except KilledWorker:
        raise InputError(
            f"Several Dask workers died on the batch of images that starts with {files[0].path}. "
            "See their logs: they may need more memory."
        ) from None
    except InputError:
        for file in files:  # If a file has changed here too, the worker is not to blame.
            file.read()
        raise
    except Exception as error:
        if isinstance(error, CancelledError | OSError) or client.status != "running":
            raise InputError(
                "The Dask scheduler has gone. Start it and repeat the command: finished batches are kept."
            ) from None
        raise


def _run_batch(state: bytes, batch: bytes) -> list[Any]:
    files = pickle.loads(batch)
    try:
        return _loaded(state)(files)
    except InputError:
        for file in files:
            if _digest(file.path) != file.digest:
                raise _unseen("A Dask worker", file.path) from None
        raise


@lru_cache(maxsize=8)
def _loaded(state: bytes) -> Task:
    try:
        task = pickle.loads(state)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"A Dask worker cannot load a plug-in: {error}. Put its file on every worker's PYTHONPATH."
        ) from None
    keep_to_one_thread()
    return task
