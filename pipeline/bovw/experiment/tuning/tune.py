"""The best model within a time: audit and split once, search on validation, then make a run of the winner."""

import math
import os
import sys
from dataclasses import replace
from functools import cache

import numpy as np

from bovw.config.compose import Overrides, Request
from bovw.config.settings import Config
from bovw.data.audit import Audit
from bovw.data.layout import Listing
from bovw.data.splitting.split_file import Split
from bovw.data.splitting.splits import make_splits
from bovw.errors import InputError
from bovw.execution.cache import CacheSettings
from bovw.execution.clock import Clock
from bovw.execution.compute import Compute
from bovw.execution.workspace import OutOfTime, Workspace
from bovw.experiment.auditing import audit_images, list_dataset
from bovw.experiment.costs import Costs, Counts
from bovw.experiment.estimate import Estimate, Survey, duration, listing_at_hand, total
from bovw.experiment.feasibility import check_feasible
from bovw.experiment.idle import idle_notes
from bovw.experiment.training import adapted_recipe, by_content, examples_of
from bovw.experiment.tuning.budget import Budget
from bovw.experiment.tuning.candidates import Candidate, Frame
from bovw.experiment.tuning.folder import TuningFolder
from bovw.experiment.tuning.judge import Judge
from bovw.experiment.tuning.moves import starts
from bovw.experiment.tuning.search import Search
from bovw.model.kernel_weights import MOST_ROWS
from bovw.model.recipe import has_colour
from bovw.model.seen import Seen
from bovw.results.result_file import Run
from bovw.specs import fill

_TIMED_IMAGES = 8
# A first candidate that takes more of the time than this leaves too little to improve on it.
_START_SHARE = 0.6
# The most time that may go into models that are saved on the way.
_CHECKPOINT_SHARE = 0.02
# Ridge joins as a third classifier unless that would overrun the time by more than this.
_RIDGE_SHARE = 0.01


def tune(
    file: str | os.PathLike[str] | None = None, overrides: Overrides = (), *, time: float | None = None
) -> Run:
    """Find the best model within a time, as ``bovw tune FILE key=value ...`` does.

    It searches image size, kinds of features, mirrors and rotations, vocabulary, encoding, grids and
    classifier. It chooses on validation alone, and then scores the test images. A setting that you give is
    held fixed. An interrupt ends the search with the best so far, and a later call goes on from there.

    Parameters
    ----------
    file : path-like, optional
        A YAML file of settings, as for `run`. It may also hold ``time`` and ``limits``.
    overrides : dict or sequence of str, optional
        Settings that outrank the file's, such as ``{"dataset.path": "photos", "limits.model_mb": 5}``.
    time : float, optional
        The seconds that it may take; by default 120. Compiling kernels, on first use, is not counted.

    Returns
    -------
    Run
        The winner's run. Its folder also has ``best.yaml``, ``leaderboard.csv`` and ``tune.png``.

    Examples
    --------
    >>> import bovw
    >>> few = {"evaluation": "per_class", "evaluation.train_per_class": 5, "evaluation.max_test_per_class": 5}
    >>> fixed = {"features": "patches", "encoding": "fisher", "dataset.max_size": 28, "vocabulary.size": 8}
    >>> run = bovw.tune(overrides={**few, **fixed, "output": "tuned"}, time=60)
    >>> (run.folder / "best.yaml").exists(), "naive_bayes" in run.result["classifiers"]
    (True, True)
    """
    request = Request.read(file, overrides)
    return run_tuning(request if time is None else request.choosing({"time": time}))


def run_tuning(request: Request, spent: float = 0.0) -> Run:
    """`spent` seconds of the time are gone already. Progress goes to stderr."""
    with Clock.running(spent) as clock:
        config = request.single_config("tune")
        with Workspace.open(config.cache, config.compute) as space:
            listing = list_dataset(config.dataset, space)
            with TuningFolder.claimed(request, config, listing) as folder:
                return _Tuning(request, config, listing, space, clock).run(folder)


def dry_tuning(request: Request) -> str:
    """Say what the first model would take, and the least time in which there can be one."""
    config = request.single_config("tune")
    with Workspace.open(CacheSettings(), Compute(config.compute.workers), temporary=True) as space:
        first, *_, cheapest = _start_estimates(request, config, listing_at_hand(config, space), space)
    seconds, memory = duration(request.search("tune").time), f"{config.compute.memory_gb:g} GB"
    return (
        f"Tuning would take up to {seconds} and {memory} of memory.\n"
        f"Its usual first model takes {first}.\nThe cheapest model takes {cheapest}."
    )


def _start_estimates(request: Request, config: Config, listing: Listing, space: Workspace) -> list[Estimate]:
    """Estimate a run of each first candidate, without an audit."""
    survey = Survey(config, listing, space)
    frame = Frame(config, request.loaded[1].chosen, _usual_side(survey.sizes))
    return [total([survey.stages(frame.config_of(own))]) for own in starts(frame, survey.has_colour)]


class _Tuning:
    def __init__(
        self, request: Request, config: Config, listing: Listing, space: Workspace, clock: Clock
    ) -> None:
        self._asked, self._listing, self._space, self._clock = request.search("tune"), listing, space, clock
        try:
            with space.timed("audit"), space.stopping(lambda: clock() > self._asked.time):
                audit = audit_images(listing, space, config.evaluation.duplicates, config.recipe.sizes)
        except OutOfTime:
            raise self._too_short(_start_estimates(request, config, listing, space)[-1].seconds) from None
        split = _only_split(audit, config)
        idle_notes(config, audit, split)
        self._audit, self._split, self._examples = audit, split, examples_of(config, audit, split)
        self._frame = Frame(config, request.loaded[1].chosen, _usual_side(audit.sizes[split.train]))
        self._coloured = has_colour([audit.facts[row].has_colour for row in split.train.tolist()])
        self._counts = Counts(len(self._examples.rows), len(split.test), len(self._examples.classes))
        self._seen = Seen.of(audit, self._examples.rows, config.evaluation.duplicates)
        self._sizes = np.unique(audit.sizes, axis=0)
        self._prepare = cache(self._prepared)
        paths = [file.path for file in self._examples.files[:_TIMED_IMAGES]]
        self._budget = Budget(
            self._asked,
            clock,
            Costs(paths, space.workers.threads, space.cache.folder),
            self._counts,
            [*self._examples.files, *by_content(audit, split.test)[1]],
            sum(array.nbytes for array in self._seen.arrays().values()),
        )

    def run(self, folder: TuningFolder) -> Run:
        tuning = folder.resume(self._audit, self._split)
        start = fill(Candidate, tuning.winner.candidate, "") if tuning.attempts else self._start()
        _say(f"{'Going on' if tuning.attempts else 'Tuning'} for {self._asked.time:g} s in {folder.path}")
        judge = Judge(self._examples, self._prepare(start), self._space)
        search = Search(
            self._frame, self._prepare, judge, self._budget, self._space, self._coloured, tuning.attempts
        )
        search.begin(start)
        _say(tuning.winner)
        try:
            self._search(search, judge, folder)
            return self._finish(search, judge, folder)
        except KeyboardInterrupt:
            seconds = self._budget.to_finish(search.best.config, len(judge.sample.rows))
            _say(f"Finishing the best so far, in about {math.ceil(seconds)} s. Ctrl-C again stops at once.")
            return self._finish(search, judge, folder, hurry=True)

    def _start(self) -> Candidate:
        """Return the best first candidate that there is time for."""
        budget, rows = self._budget, min(self._counts.train, MOST_ROWS)
        needs, refusal = {}, ""
        for candidate in starts(self._frame, self._coloured):
            try:
                config = self._prepare(candidate)
            except InputError as error:
                refusal = str(error)
                continue
            if broken := budget.broken_limit(config):
                refusal = f"Even the smallest candidate breaks a limit: {broken}. Raise that limit."
                continue
            needs[candidate] = budget.to_try(config, None, rows) + budget.to_finish(config, rows)
            if needs[candidate] < _START_SHARE * budget.left:
                return candidate
        if not needs:
            raise InputError(refusal)
        if fitting := [candidate for candidate, seconds in needs.items() if seconds < budget.left]:
            return fitting[0]
        raise self._too_short(self._clock() + min(needs.values()))

    def _search(self, search: Search, judge: Judge, folder: TuningFolder) -> None:
        saving, saved = 0.0, None

        def save() -> None:
            nonlocal saving, saved
            start = self._clock()
            if search.best is not saved and saving <= _CHECKPOINT_SHARE * start:
                folder.save_model(
                    self._frame.config_of(search.best.candidate), search.best, judge.teaching, self._seen
                )
                saving, saved = saving + self._clock() - start, search.best
            folder.save_attempts()

        save()
        # Encoding all images is the least certain part of finishing. What it leaves over goes to the search.
        for encode_all in (True, False):
            for attempt in search.steps():
                _say(attempt)
                save()
                needed = 3 * self._budget.disk(search.best.config) + 2**30
                self._space.cache.prune(max(self._frame.config.cache.max_bytes, needed))
            if encode_all:
                self._budget.encode(search.best.config, search.best.fitted, self._budget.files)
        if search.is_exhausted:
            _say("Nothing is left to try.")

    def _finish(self, search: Search, judge: Judge, folder: TuningFolder, hurry: bool = False) -> Run:
        judge.keep_only(None)
        candidate, rows = search.best.candidate, len(judge.sample.rows)
        with_ridge = self._budget.to_finish(self._prepare(candidate, True), rows)
        ridge = not hurry and with_ridge < self._budget.left + _RIDGE_SHARE * self._asked.time
        config = self._frame.config_of(candidate, ridge)
        run = folder.publish(config, self._listing, self._audit, self._split, self._space)
        if self._clock.compiling > 1:
            _say(f"Compiling kernels took {self._clock.compiling:.0f} s more. They are kept for next time.")
        return run

    def _prepared(self, candidate: Candidate, ridge: bool = False) -> Config:
        """Return a candidate's config for these images, unless it would exhaust the memory or the disk."""
        config = self._frame.config_of(candidate, ridge)
        config = replace(config, recipe=adapted_recipe(config.recipe, self._audit, self._split))
        check_feasible(
            config, self._counts.classes, self._counts.train, self._counts.test, self._sizes, self._space
        )
        return config

    def _too_short(self, seconds: float) -> InputError:
        enough = math.ceil(1.25 * max(seconds, self._asked.time) + 1)
        return InputError(
            f"time={self._asked.time:g} is too short for one model of these {len(self._listing.items):,} "
            f"images. Set time={enough} or more."
        )


def _only_split(audit: Audit, config: Config) -> Split:
    first, *others = make_splits(audit, config.evaluation, config.split_seed)
    if others:
        raise InputError(
            "bovw tune chooses on one split, and this protocol gives several: their test images would have "
            "helped to choose. Leave evaluation as it is, or use bovw sweep, which nests the choice."
        )
    return first


def _usual_side(sizes: np.ndarray) -> int:
    return int(np.median(sizes.max(axis=1)))


def _say(line: object) -> None:
    print(line, file=sys.stderr, flush=True)
