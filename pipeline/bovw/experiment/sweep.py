"""Running a sweep's trials, ranking them on validation, and publishing the winner."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bovw.config.compose import Request
from bovw.config.launchers import Launcher
from bovw.config.resolving import allow_plugins_in
from bovw.config.settings import Config
from bovw.data.listing import list_images
from bovw.errors import InputError, message_of
from bovw.execution.cache import key_of
from bovw.execution.workspace import Workspace
from bovw.experiment.auditing import Audits, stamp_of
from bovw.experiment.estimate import dry_run
from bovw.experiment.run import run_config
from bovw.experiment.trials import Plan, plan_trials, sharing
from bovw.report.sweep import write_sweep
from bovw.results.folder import OUTPUTS, claimed, config_text, require_own
from bovw.results.leaderboard import Leaderboard, Trial, rank
from bovw.results.result_file import Run
from bovw.results.stored import decisive, read_record
from bovw.specs import Spec
from bovw.threads import core_count

if TYPE_CHECKING:
    from bovw.experiment.adaptive import AdaptiveTrials

_RECORD = "sweep.yaml"
_OUTDATED = (
    "The data set changed during the sweep, or a plug-in did, and is no longer what was used here. "
    "Delete the folders of these trials, and repeat the command."
)


class _Job(NamedTuple):
    """A trial as plain data, which can go to another process."""

    title: str
    folder: Path
    settings: Spec

    @property
    def is_finished(self) -> bool:
        return (self.folder / "result.json").exists()


def run_sweep(request: Request) -> tuple[Path, Leaderboard]:
    """Run the trials that the sweep's folder does not hold yet. Progress and failures go to stderr."""
    trials = request.search("sweep").trials
    if trials is None:
        plans = plan_trials(request)
        with _Sweep(request, plans, {"trials": {plan.name: plan.values for plan in plans}}) as sweep:
            sweep.announce(len(plans), plans)
            sweep.run(plans)
            return sweep.folder, sweep.conclude(plans)

    adaptive = _adaptive(request)
    with _Sweep(request, adaptive.examples, {"space": adaptive.space.plain()}) as sweep:
        plans = adaptive.resume(sweep.folder)
        sweep.announce(max(trials, len(plans)), plans)
        sweep.run(plans)
        while more := adaptive.propose(sweep.folder, min(sweep.at_once, trials - len(plans))):
            sweep.run(more)
            plans += more
        return sweep.folder, sweep.conclude(plans)


def planned(request: Request) -> list[Plan]:
    """Return the trials, or random examples if they are chosen on the way."""
    if request.search("sweep").trials is None:
        return plan_trials(request)
    return _adaptive(request).examples


def dry_sweep(request: Request) -> str:
    """Say what a sweep would run, and what that would take."""
    trials = request.search("sweep").trials
    plans = planned(request)[:trials]
    configs = [plan.config for plan in plans if plan.config]
    opening = [f"{trials} trials will be chosen on the way. These are drawn at random.", ""] if trials else []
    estimate = [dry_run(configs, (trials or len(plans)) / len(plans))] if configs else []
    return "\n".join([*opening, sharing(plans), *estimate])


def _adaptive(request: Request) -> "AdaptiveTrials":
    from bovw.experiment.adaptive import AdaptiveTrials  # Only this needs Optuna, which is slow to import.

    return AdaptiveTrials(request)


class _Sweep(ExitStack):
    """A sweep's folder while it is claimed. The `plans` and the `record` say which sweep it is."""

    def __init__(self, request: Request, plans: Sequence[Plan], record: Spec) -> None:
        super().__init__()
        self._file, self._launcher = request.file, Launcher.of(request)
        self._configs = configs = [plan.config for plan in plans if plan.config]
        self._threads = configs[0].compute.workers or core_count()
        #: How many trials are worth starting together.
        self.at_once = 1 if self._launcher.in_process else max(self._threads, 2)
        inputs = _digest(configs), _inputs(configs)
        self.folder = configs[0].output or _default_folder(record, inputs)
        self._errors: dict[Path, str | None] = {}
        self.enter_context(claimed(self.folder, record, _RECORD))
        self._bench = self.enter_context(_Bench())

    def announce(self, count: int, plans: Sequence[Plan]) -> None:
        """Say what is to run, unless the folder holds other trials."""
        jobs = self._jobs(plans)
        for job in jobs:
            _require_shared_splits(job)
            require_own(job.folder, job.settings)
        if self._launcher.in_process and len({config.compute for config in self._configs}) == 1:
            # A cluster that is out of reach fails once, not for each trial.
            self._bench.workspace(self._configs[0])
        finished = sum(job.is_finished for job in jobs)
        resumed = f", of which {finished} are finished" if finished else ""
        _say(f"{count} trials in {self.folder}{resumed}")

    def run(self, plans: Sequence[Plan]) -> None:
        for plan in plans:
            if plan.error:
                _say(f"{plan.title} failed: {plan.error}")
        jobs = self._jobs(plans)
        for job in jobs:
            if job.is_finished:
                self._bench.run(job)  # This only checks that its images are still the same.
        if jobs := [job for job in jobs if not job.is_finished]:
            self._errors |= zip((job.folder for job in jobs), self._launch(jobs), strict=True)

    def conclude(self, plans: Sequence[Plan]) -> Leaderboard:
        """Rank the trials, publish the winner, and write the leaderboard."""
        jobs, errors = self._jobs(plans), self._errors
        leaderboard = _ranked(plans, self.folder, errors)
        # Other processes import plug-ins afresh, and so may have run an edited one.
        plugins = any(own.recipe.plugin_versions() for own in self._configs)
        if (plugins and not self._launcher.in_process) or any(row.other_data for row in leaderboard.rows):
            # The winner's model is made from the data as it is now, so only the trials that saw it can win.
            for job in jobs:
                errors[job.folder] = errors.get(job.folder) or self._bench.why_outdated(job)
            leaderboard = _ranked(plans, self.folder, errors)
        try:
            if winner := leaderboard.winner:
                self._bench.run(next(job for job in jobs if job.folder == winner.folder), publish=True)
        finally:
            write_sweep(self.folder, leaderboard, page=self._configs[0].report)
        return leaderboard

    def _jobs(self, plans: Sequence[Plan]) -> list[_Job]:
        return [_Job(own.title, self.folder / own.name, own.config.plain()) for own in plans if own.config]

    def _launch(self, jobs: list[_Job]) -> list[str | None]:
        """Return each trial's error, if any."""
        attempt = self._bench.attempt if self._launcher.in_process else partial(_attempt_apart, self._file)
        try:
            return self._launcher.launch(attempt, jobs, self.folder, self._threads)
        except Exception as error:  # A job was killed or refused, and each launcher has its own errors.
            cause = message_of(error).strip().splitlines()[0].rstrip(".:")
            lost = f"The launcher stopped before this trial ended ({cause}). Repeat the command."
            return [None if job.is_finished else lost for job in jobs]


def _ranked(plans: Sequence[Plan], folder: Path, errors: dict[Path, str | None]) -> Leaderboard:
    return rank(
        Trial(folder / own.name, own.values, own.error or errors.get(folder / own.name)) for own in plans
    )


def _default_folder(record: Spec, inputs: Any) -> Path:
    """Name any other sweep of the same values, which the user may expect to be resumed."""
    folder = Path(OUTPUTS, f"sweep_{key_of(record, inputs)[:8]}").absolute()
    for path in () if folder.exists() else sorted(folder.parent.glob(f"sweep_*/{_RECORD}")):
        if path.read_text(encoding="utf-8", errors="replace") == config_text(record):
            _say(
                f"{path.parent} swept the same values, but is not resumed: its other settings, its images "
                "or its version of bovw differ."
            )
            break
    return folder


def _require_shared_splits(job: _Job) -> None:
    stored = read_record(job.folder)[1].get("evaluation")
    if isinstance(stored, dict) and "seed" not in stored and job.settings["evaluation"]["seed"] is not None:
        raise InputError(
            f"The sweep in {job.folder.parent} cannot be resumed: each of its seeds drew its own splits, "
            "and trials now share them. Set another output. bovw report still compares its trials."
        )


class _Bench(ExitStack):
    """Where one process runs trials. They share a workspace and audits for as long as they can."""

    def __init__(self) -> None:
        super().__init__()
        self._audits = Audits()
        self._threads: int | None = None
        self._spaces: dict[object, Workspace] = {}

    def workspace(self, config: Config) -> Workspace:
        needs = config.cache, replace(config.compute, workers=self._threads or config.compute.workers)
        if needs not in self._spaces:
            self.close()
            self._spaces.clear()
            self._spaces[needs] = self.enter_context(Workspace.open(*needs))
        return self._spaces[needs]

    def run(self, job: _Job, publish: bool = False) -> Run:
        config = replace(Config.of(job.settings), output=job.folder)
        space = self.workspace(config)
        space.cache.prune(config.cache.max_bytes)
        return run_config(config, space, publish, self._audits)

    def why_outdated(self, job: _Job) -> str | None:
        try:
            self.run(job)
        except InputError:
            return _OUTDATED
        return None

    def attempt(self, job: _Job, threads: int | None = None) -> str | None:
        self._threads = threads
        try:
            result = self.run(job).result
        except Exception as error:  # Whatever ends one trial, the others go on.
            _say(f"{job.title} failed: {message_of(error)}")
            return message_of(error)
        score = result["classifiers"][result["best"]]["validation_accuracy"]
        validation = "" if score is None else f"validation {score:.1%}, "
        _say(f"{job.title}: {validation}{result['seconds']['total']:.1f} s")
        return None


def _attempt_apart(file: Path | None, job: _Job, threads: int | None) -> str | None:
    allow_plugins_in(file, job.settings)
    with _Bench() as bench:
        return bench.attempt(job, threads)


def _digest(configs: Sequence[Config]) -> str:
    """Stands for all that decides the results, but for the images."""
    settings = [(decisive(config.plain()), list(config.recipe.features)) for config in configs]
    return key_of(settings, [config.recipe.plugin_versions() for config in configs])


def _inputs(configs: Sequence[Config]) -> list[str | None]:
    """A stamp of each data set's files, so that the same command on changed images is a new sweep."""
    by_source = {(config.dataset.path, config.dataset.layout): config for config in configs}
    stamps = []
    for (path, layout), config in by_source.items():
        try:
            with config.cache.open() as cache:
                stamps.append(path and stamp_of(list_images(Path(path), cache.datasets, layout)))
        except InputError:
            if len(by_source) == 1:  # One of several data sets fails only its own trials.
                raise
    return stamps


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
