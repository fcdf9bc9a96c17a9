"""Handing a sweep's trials to Hydra's multirun, and so to any of its launchers."""

import os
import threading
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from hydra import initialize
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, OmegaConf

from bovw.config.compose import OTHER_SWEEPER, Request
from bovw.errors import InputError
from bovw.specs import Spec, escaped

#: Runs a trial, with so many threads if that is given. Returns its error, if any.
Attempt = Callable[[Any, int | None], str | None]

# A trial writes its own folder, so Hydra is to make none, and no log.
_QUIET = "hydra.output_subdir=null", "hydra/job_logging=none", "hydra/hydra_logging=none"


@dataclass(frozen=True)
class Launcher:
    #: The config without its swept keys. Of Hydra's own settings, it has those that bear on launching.
    settings: Spec

    @classmethod
    def of(cls, request: Request) -> "Launcher":
        settings: Any = OmegaConf.to_container(composed := request.loaded[0])
        own = settings["hydra"]
        if "n_jobs" in own["launcher"]:
            with request.loader():  # It may be a reference, and a bad one.
                own["launcher"]["n_jobs"] = composed.hydra.launcher.n_jobs
        if not own["sweeper"]["_target_"].endswith(".BasicSweeper"):
            raise InputError(OTHER_SWEEPER)
        settings["hydra"] = {key: own[key] for key in ("launcher", "sweeper", "callbacks", "job")}
        return cls(settings)

    @property
    def in_process(self) -> bool:
        return bool(self.settings["hydra"]["launcher"]["_target_"].endswith(".BasicLauncher"))

    def launch(self, attempt: Attempt, trials: list[Any], folder: Path, threads: int) -> list[str | None]:
        """Return each trial's error, if any. Jobs on this machine divide `threads` among them."""
        # Hydra composes anew for each job, which trials that follow one another can do without.
        jobs = [trials] if self.in_process else [[trial] for trial in trials]
        settings, share = deepcopy(self.settings), None
        settings["hydra"]["sweep"] = {"dir": escaped(str(folder)), "subdir": "."}
        launcher = settings["hydra"]["launcher"]
        if launcher["_target_"].endswith(".JoblibLauncher"):
            asked = launcher["n_jobs"]
            launcher["n_jobs"] = max(1, min(asked if asked > 0 else threads + 1 + asked, threads, len(jobs)))
            launcher["initializer"] = {"_target_": f"{__name__}.worker_initializer"}
            share = threads // launcher["n_jobs"]
        defaults = ["_self_", {"override hydra/launcher": None}]
        ConfigStore.instance().store("bovw_launch", settings | {"defaults": defaults})
        with initialize(None, "bovw", version_base="1.3"):
            hydra: Any = GlobalHydra.instance().hydra
            job = partial(_job, attempt, jobs, share)
            batches = hydra.multirun("bovw_launch", job, [*_QUIET, f"+job=range({len(jobs)})"])
        return [error for batch in batches for job in batch for error in job.return_value]


@cache
def worker_initializer() -> Callable[[], None]:
    """Return what makes a joblib worker end with this process, however that ends.

    An orphan would go on with its trial, and keep the trial's folder locked against the next try.
    """
    return partial(_end_with_parent, _lifeline()[0])


@cache
def _lifeline() -> tuple[Connection, Connection]:
    """A pipe that nothing is sent through. The system closes its writing end when this process dies."""
    return Pipe(duplex=False)


def _end_with_parent(lifeline: Connection) -> None:
    def watch() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(1)  # No file is ever half written.

    threading.Thread(target=watch, daemon=True).start()


def _job(
    attempt: Attempt, jobs: list[list[Any]], threads: int | None, config: DictConfig
) -> list[str | None]:
    return [attempt(trial, threads) for trial in jobs[config.job]]
