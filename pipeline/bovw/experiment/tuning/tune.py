"""The best model within a time: audit and split once, search on validation, then make a run of the winner."""

import math
import os
import sys
from contextlib import suppress

from bovw.config.compose import Overrides, Request
from bovw.config.searching import SearchSettings
from bovw.config.settings import Config
from bovw.data.layout import Listing
from bovw.errors import InputError
from bovw.execution.cache import CacheSettings
from bovw.execution.clock import Clock
from bovw.execution.compute import Compute
from bovw.execution.workspace import OutOfTime, Workspace
from bovw.experiment.auditing import audit_images, list_dataset
from bovw.experiment.estimate import Estimate, Survey, duration, listing_at_hand, total
from bovw.experiment.tuning.budget import Budget
from bovw.experiment.tuning.candidates import Candidate, Frame
from bovw.experiment.tuning.folder import TuningFolder
from bovw.experiment.tuning.judge import Judge
from bovw.experiment.tuning.moves import starts
from bovw.experiment.tuning.search import Search
from bovw.experiment.tuning.setup import Setup
from bovw.results.result_file import Run
from bovw.specs import fill

# A first candidate that takes more of the time than this leaves too little to improve on it.
_START_SHARE = 0.6
# The most time that may go into models that are saved on the way.
_CHECKPOINT_SHARE = 0.02
# Ridge joins as a third classifier unless that would overrun the time by more than this share.
_RIDGE_SHARE = 0.01
# Pruning looks at every file of the cache.
_PRUNING_SECONDS = 60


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
        config, settings = request.single_config("tune"), request.search("tune")
        with Workspace.open(config.cache, config.compute) as space:
            listing = list_dataset(config.dataset, space)
            with TuningFolder.claimed(request, config, listing) as folder:
                try:
                    with space.timed("audit"), space.stopping(lambda: clock() > settings.time):
                        audit = audit_images(
                            listing, space, config.evaluation.duplicates, config.recipe.sizes
                        )
                except OutOfTime:
                    cheapest = _start_estimates(request, config, listing, space)[-1]
                    raise _too_short(settings, cheapest.seconds, listing) from None
                run = _Tuning(Setup(request, config, listing, audit, space), settings, clock, folder).run()
        if clock.compiling > 1:
            _say(f"Compiling kernels took {clock.compiling:.0f} s more. They are kept for next time.")
        return run


def dry_tuning(request: Request) -> str:
    """Say what the first model would take, and the least time in which there can be one."""
    config = request.single_config("tune")
    with Workspace.open(CacheSettings(), Compute(config.compute.workers), temporary=True) as space:
        estimates = _start_estimates(request, config, listing_at_hand(config, space), space)
    seconds, memory = duration(request.search("tune").time), f"{config.compute.memory_gb:g} GB"
    return (
        f"Tuning would take up to {seconds} and {memory} of memory.\n"
        f"Its usual first model takes {estimates[0]}.\nThe cheapest model takes {estimates[-1]}."
    )


def _start_estimates(request: Request, config: Config, listing: Listing, space: Workspace) -> list[Estimate]:
    """Estimate a run of each first candidate that can be run, without an audit."""
    survey, estimates = Survey(config, listing, space), []
    frame = Frame(config, request.given_groups(), survey.sizes)
    *dearer, cheapest = starts(frame, survey.has_colour)
    for candidate in dearer:
        with suppress(InputError):
            estimates.append(total([survey.stages(frame.config_of(candidate))]))
    return [*estimates, total([survey.stages(frame.config_of(cheapest))])]


class _Tuning:
    def __init__(self, setup: Setup, settings: SearchSettings, clock: Clock, folder: TuningFolder) -> None:
        self._setup, self._settings, self._clock, self._folder = setup, settings, clock, folder
        self._record = folder.resume(setup.audit, setup.split)
        # Room for twice the blocks of the usual start, or of the user's own features.
        usual = setup.frame.config_of(next(starts(setup.frame, setup.coloured)))
        blocks = 2 * setup.adapted(usual).recipe.block_count
        self._judge = Judge(setup.examples, usual, blocks, setup.space.workers.threads)
        self._budget = Budget(settings, clock, setup, self._judge)
        self._saving, self._pruned = 0.0, 0.0
        self._saved: Candidate | None = None

    def run(self) -> Run:
        if not self._record.attempts:
            start = self._start()
            _say(f"Tuning for {self._settings.time:g} s in {self._folder.path}")
            return self._search_from(start)
        start = fill(Candidate, self._record.winner.candidate, "")
        _say(f"Going on for {self._settings.time:g} s in {self._folder.path}")
        try:
            return self._search_from(start, resumed=True)
        except OutOfTime:  # The cache has lost what the earlier search made.
            if self._is_published(start):
                return self._finish(start)
            raise _too_short(self._settings, self._budget.whole(start), self._setup.listing) from None

    def _start(self) -> Candidate:
        """Return the best first candidate that there is time for."""
        budget, needs, refusal = self._budget, {}, ""
        for candidate in starts(self._setup.frame, self._setup.coloured):
            try:
                broken = budget.broken_limit(candidate)
            except InputError as error:
                refusal = str(error)
                continue
            if broken:
                refusal = f"Even the smallest candidate breaks a limit: {broken}. Raise that limit."
                continue
            needs[candidate] = budget.whole(candidate)
            if needs[candidate] < _START_SHARE * budget.left:
                return candidate
        if not needs:
            raise InputError(refusal)
        if fitting := [candidate for candidate, seconds in needs.items() if seconds < budget.left]:
            return fitting[0]
        raise _too_short(self._settings, self._clock() + min(needs.values()), self._setup.listing)

    def _search_from(self, start: Candidate, resumed: bool = False) -> Run:
        budget, setup = self._budget, self._setup
        with setup.space.stopping(lambda: resumed and budget.left < 0):
            search = Search(setup, self._judge, budget, self._record.attempts, start)
        try:
            _say(self._record.winner)
            self._steps(search)
            # Encoding all images is the least certain part of finishing. What it leaves goes to the search.
            if not self._is_published(search.best.candidate):
                budget.encode(search.best.fitted, setup.files)
                self._steps(search)
            if search.is_done:
                _say("Nothing is left to try.")
            return self._finish(search.best.candidate)
        except KeyboardInterrupt:
            seconds = math.ceil(budget.to_finish(search.best.candidate))
            _say(f"Finishing the best so far, in about {seconds} s. Ctrl-C again stops at once.")
            return self._finish(search.best.candidate, hurry=True)

    def _steps(self, search: Search) -> None:
        self._checkpoint(search)
        for attempt in search.steps():
            _say(attempt)
            self._checkpoint(search)

    def _checkpoint(self, search: Search) -> None:
        """Save the attempts and, while that takes little of the time, a model. Keep the cache in bounds."""
        setup, best, now = self._setup, search.best, self._clock()
        if best.candidate != self._saved and self._saving <= _CHECKPOINT_SHARE * now:
            self._folder.save_model(
                setup.frame.config_of(best.candidate), best, self._judge.teaching, setup.seen
            )
            self._saving, self._saved = self._saving + self._clock() - now, best.candidate
        self._folder.save_attempts()
        if now > self._pruned + _PRUNING_SECONDS:
            needed = 3 * self._budget.disk(best.fitted.chain.recipe) + 2**30
            setup.space.cache.prune(max(setup.frame.config.cache.max_bytes, needed))
            self._pruned = now

    def _is_published(self, candidate: Candidate) -> bool:
        return self._folder.holds(self._setup.frame.config_of(candidate))

    def _finish(self, winner: Candidate, hurry: bool = False) -> Run:
        self._judge.keep_only(None)
        spare = self._budget.left + _RIDGE_SHARE * self._settings.time
        ridge = not hurry and self._budget.to_finish(winner, ridge=True) < spare
        return self._folder.publish(self._setup.frame.config_of(winner, ridge), self._setup)


def _too_short(settings: SearchSettings, seconds: float, listing: Listing) -> InputError:
    enough = math.ceil(1.25 * max(seconds, settings.time) + 1)
    return InputError(
        f"time={settings.time:g} is too short for one model of these {len(listing.items):,} images. "
        f"Set time={enough} or more."
    )


def _say(line: object) -> None:
    print(line, file=sys.stderr, flush=True)
