"""Running a sweep's trials, ranking them on validation, and publishing the winner."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bovw.config.compose import Request
from bovw.config.launchers import Launcher
from bovw.config.resolving import allow_plugins_in
from bovw.config.settings import Config
from bovw.data.listing import list_images
from bovw.errors import InputError, message_of
from bovw.execution.cache import key_of
from bovw.execution.workspace import Workspace
from bovw.experiment.auditing import Audits, stamp_of
from bovw.experiment.run import run_config
from bovw.experiment.trials import Plan, plan_trials
from bovw.report.sweep import write_sweep
from bovw.results.folder import OUTPUTS, claimed, config_text, require_own
from bovw.results.leaderboard import Leaderboard, Trial, rank
from bovw.results.result_file import Run
from bovw.results.stored import decisive, read_record
from bovw.specs import Spec
from bovw.threads import core_count

_RECORD = "sweep.yaml"
_OUTDATED = (
    "The data set changed during the sweep, or a plug-in did, and is no longer what was used here. "
    "Delete the folders of these trials, and repeat the command."
)


@dataclass(frozen=True)
class Sweep:
    folder: Path
    leaderboard: Leaderboard


def run_sweep(request: Request) -> Sweep:
    """Run the trials that the sweep's folder does not hold yet. Progress and failures go to stderr."""
    plans, launcher = plan_trials(request), Launcher.of(request)
    valid = {number: plan.config for number, plan in enumerate(plans) if plan.config}
    first = next(iter(valid.values()))
    record = {"trials": {plan.name: plan.values for plan in plans}}
    inputs = _digest(list(valid.values())), _inputs(list(valid.values()))
    folder = first.output or Path(OUTPUTS, f"sweep_{key_of(record, inputs)[:8]}").absolute()
    jobs = {
        number: _Job(plans[number].title, config.plain() | {"output": str(folder / plans[number].name)})
        for number, config in valid.items()
    }
    earlier = None if first.output or folder.exists() else _namesake(folder, record)
    with claimed(folder, record, _RECORD), _Bench() as bench:
        for number, config in valid.items():
            _require_shared_splits(folder / plans[number].name, config)
            require_own(folder / plans[number].name, config.plain())
        if launcher.in_process and len({config.compute for config in valid.values()}) == 1:
            bench.workspace(first)  # A cluster that is out of reach fails once, not for each trial.
        finished = [number for number in jobs if (folder / plans[number].name / "result.json").exists()]
        resumed = f", of which {len(finished)} are finished" if finished else ""
        _say(f"{len(plans)} trials in {folder}{resumed}")
        if earlier:
            _say(
                f"{earlier} swept the same values, but is not resumed: its other settings, its images "
                "or its version of bovw differ."
            )
        for plan in plans:
            if plan.error:
                _say(f"{plan.title} failed: {plan.error}")
        for number in finished:
            bench.run(jobs[number])  # This only checks that its images are still the same.
        errors: dict[int, str | None] = {}
        if pending := [number for number in jobs if number not in finished]:
            run = partial(_run_apart, jobs, request.file.parent if request.file else Path.cwd())
            if launcher.in_process:
                run = partial(_run_here, jobs, bench)
            try:
                errors |= launcher.launch(run, pending, folder, first.compute.workers or core_count())
            except Exception as error:  # A job was killed or refused, and each launcher has its own errors.
                cause = message_of(error).strip().splitlines()[0].rstrip(".:")
                lost = f"The launcher stopped before this trial ended ({cause}). Repeat the command."
                errors |= {n: lost for n in pending if not (folder / plans[n].name / "result.json").exists()}
        leaderboard = _ranked(plans, folder, errors)
        # Other processes import plug-ins afresh, and so may have run an edited one.
        imported_again = not launcher.in_process and any(
            own.recipe.plugin_versions() for own in valid.values()
        )
        if imported_again or any(row.other_data for row in leaderboard.rows):
            # The winner's model is made from the data as it is now, so only the trials that saw it can win.
            errors |= {n: _OUTDATED for n in jobs if not errors.get(n) and not bench.is_current(jobs[n])}
            leaderboard = _ranked(plans, folder, errors)
        try:
            if winner := leaderboard.winner:
                bench.run(jobs[leaderboard.trials.index(winner)], publish=True)
        finally:
            write_sweep(folder, leaderboard, page=first.report)
    return Sweep(folder, leaderboard)


def _ranked(plans: Sequence[Plan], folder: Path, errors: dict[int, str | None]) -> Leaderboard:
    return rank(
        Trial(folder / plan.name, plan.values, plan.error or errors.get(number))
        for number, plan in enumerate(plans)
    )


def _namesake(folder: Path, record: Spec) -> Path | None:
    """Another sweep of the same values, which the user may expect to be resumed."""
    wanted = config_text(record)
    for path in sorted(folder.parent.glob(f"sweep_*/{_RECORD}")):
        with suppress(OSError, ValueError):
            if path.read_text(encoding="utf-8") == wanted:
                return path.parent
    return None


def _require_shared_splits(trial: Path, config: Config) -> None:
    stored = read_record(trial)[1].get("evaluation")
    if isinstance(stored, dict) and "seed" not in stored and config.evaluation.seed is not None:
        raise InputError(
            f"The sweep in {trial.parent} cannot be resumed: each of its seeds drew its own splits, and "
            "trials now share them. Set another output. bovw report still compares its finished trials."
        )


@dataclass(frozen=True)
class _Job:
    """A trial as plain data, which can go to another process."""

    title: str
    settings: Spec


class _Bench(ExitStack):
    """Where one process runs trials. They share a workspace and audits for as long as they can."""

    def __init__(self, threads: int | None = None) -> None:
        super().__init__()
        self._threads, self._audits = threads, Audits()
        self._spaces: dict[object, Workspace] = {}

    def workspace(self, config: Config) -> Workspace:
        needs = config.cache, replace(config.compute, workers=self._threads or config.compute.workers)
        if needs not in self._spaces:
            self.close()
            self._spaces.clear()
            self._spaces[needs] = self.enter_context(Workspace.open(*needs))
        return self._spaces[needs]

    def run(self, job: _Job, publish: bool = False) -> Run:
        config = Config.of(job.settings)
        space = self.workspace(config)
        space.cache.prune(config.cache.max_bytes)
        return run_config(config, space, publish, self._audits)

    def is_current(self, job: _Job) -> bool:
        """Whether a finished trial's images are still the same."""
        try:
            self.run(job)
        except InputError:
            return False
        return True

    def attempt(self, job: _Job) -> str | None:
        try:
            result = self.run(job).result
        except Exception as error:  # Whatever ends one trial, the others go on.
            _say(f"{job.title} failed: {message_of(error)}")
            return message_of(error)
        score = result["classifiers"][result["best"]]["validation_accuracy"]
        validation = "" if score is None else f"validation {score:.1%}, "
        _say(f"{job.title}: {validation}{result['seconds']['total']:.1f} s")
        return None


def _run_here(jobs: dict[int, _Job], bench: _Bench, number: int, threads: int | None) -> str | None:
    return bench.attempt(jobs[number])


def _run_apart(jobs: dict[int, _Job], file_folder: Path, number: int, threads: int | None) -> str | None:
    allow_plugins_in(file_folder, jobs[number].settings)
    with _Bench(threads) as bench:
        return bench.attempt(jobs[number])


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
