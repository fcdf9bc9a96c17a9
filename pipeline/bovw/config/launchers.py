"""Handing a sweep's trials to Hydra's multirun, and so to any of its launchers."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from hydra import compose, initialize
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from bovw.config.interpolation import escaped
from bovw.config.overrides import quoted
from bovw.errors import InputError, check_choice

#: Runs the trial of this number, with so many threads if that is given. Returns its error, if any.
TrialRunner = Callable[[int, int | None], str | None]

# A trial writes its own folder, so Hydra is to make none, and no log.
_QUIET = (
    "hydra.sweep.subdir=.",
    "hydra.output_subdir=null",
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
)


@dataclass(frozen=True)
class Launcher:
    overrides: list[str]
    settings: DictConfig

    @classmethod
    def of(cls, hydra_settings: Mapping[str, str]) -> "Launcher":
        overrides = [*_QUIET, *(f"{key}={text}" for key, text in hydra_settings.items())]
        name = hydra_settings.get("hydra/launcher", "basic").strip("'")
        if name.startswith("submitit") and not find_spec("submitit"):
            raise InputError(
                f'hydra/launcher={name} needs the extra "slurm". '
                'In bovw\'s folder, run: pip install ".[slurm]"'
            )
        with _hydra() as hydra:
            check_choice("hydra/launcher", name, hydra.config_loader.get_group_options("hydra/launcher"))
            try:
                return cls(overrides, compose(None, overrides, return_hydra_config=True).hydra.launcher)
            except (HydraException, OmegaConfBaseException) as error:
                cause = str(error).partition("\n")[0].rstrip(".")
                keys = ", ".join(
                    compose(None, [f"hydra/launcher={name}"], True).hydra.launcher.keys() - {"_target_"}
                )
                raise InputError(
                    f"{cause}. The keys under hydra.launcher for hydra/launcher={name} are: {keys or 'none'}."
                ) from None

    @property
    def in_process(self) -> bool:
        return bool(self.settings._target_.endswith(".BasicLauncher"))

    def launch(
        self, run: TrialRunner, numbers: Sequence[int], folder: Path, threads: int
    ) -> dict[int, str | None]:
        """Return each trial's error, if any. Jobs on this machine divide `threads` among them."""
        # Hydra composes anew for each job, which trials that follow one another can do without.
        jobs = [list(numbers)] if self.in_process else [[number] for number in numbers]
        overrides = [*self.overrides, f"hydra.sweep.dir={quoted(escaped(str(folder)))}"]
        share = None
        if self.settings._target_.endswith(".JoblibLauncher"):
            asked = self.settings.n_jobs
            at_once = max(1, min(asked if asked > 0 else threads + 1 + asked, threads, len(jobs)))
            overrides.append(f"hydra.launcher.n_jobs={at_once}")
            overrides.append(f"+hydra.launcher.initializer={{_target_:{__name__}.worker_initializer}}")
            share = threads // at_once
        with _hydra() as hydra:
            batches = hydra.multirun(
                None, partial(_job, run, jobs, share), [*overrides, f"+job=range({len(jobs)})"]
            )
        return {number: error for batch in batches for job in batch for number, error in job.return_value}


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
    run: TrialRunner, jobs: list[list[int]], threads: int | None, config: DictConfig
) -> list[tuple[int, str | None]]:
    return [(number, run(number, threads)) for number in jobs[config.job]]


@contextmanager
def _hydra() -> Iterator[Any]:
    with initialize(None, "bovw", version_base="1.3"):
        yield GlobalHydra.instance().hydra
