"""Adaptive sweeps: Optuna proposes each trial from the validation accuracies so far.

Bergstra, Bardenet, Bengio and Kégl, "Algorithms for hyper-parameter optimization", NIPS, 2011.
Akiba, Sano, Yanase, Ohta and Koyama, "Optuna: a next-generation hyperparameter optimization framework", KDD,
    2019.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from bovw.config.compose import Request
from bovw.config.short_forms import Interval
from bovw.errors import InputError
from bovw.experiment.trials import Plan, Planner, swept_axes
from bovw.files import write_text
from bovw.results.leaderboard import SEEDS
from bovw.results.stored import read_result, read_versioned
from bovw.specs import Spec, label

PROPOSALS_FORMAT = 1
_FILE = "proposals.json"
# The first trials are drawn at random. Optuna's ten would be half of a usual sweep.
_RANDOM_TRIALS = 6
# So many draws in a row that are all known already mean that the space is used up.
_DRAWS = 300
_EXAMPLES = 24


class AdaptiveTrials:
    """A sweep's trials so far, and the next ones."""

    def __init__(self, request: Request) -> None:
        self.space = Space(swept_axes(request))
        self._planner = Planner(request, self.space.random(_EXAMPLES), digits=3)
        #: Random trials that never run. They check the settings, and stand for the sweep before it starts.
        self.examples = self._planner.plans
        configs = [plan.config for plan in self.examples if plan.config]
        if any(own.evaluation.kind == "kfold" or own.evaluation.repeats > 1 for own in configs):
            raise InputError(
                "An adaptive sweep needs one split: with several, one's test images would steer the search "
                "for another. Leave out kfold and repeats, or leave out trials."
            )
        self._seed = configs[0].seed
        self._tried: list[Spec] = []
        self._plans: list[Plan] = []
        self._scores: list[float] = []

    def resume(self, folder: Path) -> list[Plan]:
        """Return the trials that the folder has been given already."""
        path = folder / _FILE
        stored = read_versioned(path, PROPOSALS_FORMAT, "trials")["trials"] if path.exists() else []
        return [self._add(values) for values in stored]

    def propose(self, folder: Path, count: int) -> list[Plan]:
        """Return up to `count` new trials. All the earlier ones have run."""
        self._scores += [_validation(folder / plan.name) for plan in self._plans[len(self._scores) :]]
        plans: list[Plan] = []
        while len(plans) < count and (values := self.space.propose(self._tried, self._scores, self._seed)):
            plans.append(self._add(values))
        # They are stored before they run, so that resuming does not depend on Optuna's version.
        document = {"format": PROPOSALS_FORMAT, "trials": self._tried}
        write_text(folder / _FILE, json.dumps(document, indent=1) + "\n")
        return plans

    def _add(self, values: Spec) -> Plan:
        self._tried.append(values)
        self._plans.append(self._planner.plan(len(self._tried), values))
        return self._plans[-1]


class Space:
    """The swept keys, each with its values or its interval."""

    def __init__(self, axes: Mapping[str, list[Any]]) -> None:
        for key in axes.keys() & SEEDS:
            raise InputError(f"An adaptive sweep would pick a lucky {key}. Give it one value.")
        self._axes = axes
        self._distributions = {key: _distribution(values) for key, values in axes.items()}

    def plain(self) -> dict[str, str]:
        return {key: str(own) if isinstance(own, Interval) else label(own) for key, own in self._axes.items()}

    def random(self, count: int) -> list[Spec]:
        """Return the same random combinations every time."""
        study = _study(optuna.samplers.RandomSampler(seed=0))
        return [self._values(study.ask(self._distributions).params) for _ in range(count)]

    def propose(self, tried: Sequence[Spec], scores: Sequence[float], seed: int) -> Spec | None:
        """Return a new combination, or None if none is left. Those beyond `scores` are still under way."""
        # Seeded by the trial's number, so that a sweep that is resumed goes on as it would have.
        seed = (seed + 7919 * len(tried)) % 2**32
        study = _study(optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed))
        for values, score in zip(tried, scores, strict=False):
            params = {key: self._param(key, value) for key, value in values.items()}
            study.add_trial(create_trial(value=score, params=params, distributions=self._distributions))
        for draw in range(_DRAWS):
            if draw == _RANDOM_TRIALS:  # All that looks promising has been tried.
                study.sampler = optuna.samplers.RandomSampler(seed=seed)
            trial = study.ask(self._distributions)
            if (values := self._values(trial.params)) not in tried:
                return values
            study.tell(trial, state=TrialState.FAIL)
        return None

    def _values(self, params: Spec) -> Spec:
        values = {}
        for key, axis in self._axes.items():
            if not isinstance(axis, Interval):
                values[key] = axis[params[key]]
            else:
                values[key] = params[key] if axis.whole else _rounded(params[key], *axis)
        return values

    def _param(self, key: str, value: Any) -> Any:
        return value if isinstance(self._axes[key], Interval) else self._axes[key].index(value)


def _validation(trial: Path) -> float:
    """A trial that failed counts as the worst, so that its like is not tried again."""
    if not (trial / "result.json").exists():
        return 0.0
    result = read_result(trial)
    return result["classifiers"][result["best"]]["validation_accuracy"] or 0.0


def _distribution(values: list[Any]) -> BaseDistribution:
    if not isinstance(values, Interval):
        return CategoricalDistribution(range(len(values)))  # Optuna's choices cannot be lists.
    return (IntDistribution if values.whole else FloatDistribution)(values[0], values[1], log=values.log)


def _rounded(value: float, low: float, high: float) -> float:
    """Keep as few digits as read well in a table, but more where the interval is narrow."""
    digits = 3 if high - low > 0.1 * max(abs(low), abs(high)) else 8
    return min(max(float(f"{value:.{digits}g}"), low), high)


def _study(sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # It announces every new study.
    try:
        return optuna.create_study(direction="maximize", sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)
