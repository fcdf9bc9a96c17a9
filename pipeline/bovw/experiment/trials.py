"""A sweep's trials: one for each combination of values, with its config or the reason why it has none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from typing import Any

from bovw.config.compose import Request
from bovw.config.idle import Composed, checked, used_settings
from bovw.config.schema import SEVERAL
from bovw.config.searching import MAX_TRIALS, SEARCH_KEYS
from bovw.config.settings import Config
from bovw.config.short_forms import Interval
from bovw.errors import InputError
from bovw.execution.cache import key_of
from bovw.model.fitting import stage_keys
from bovw.results.tables import aligned
from bovw.specs import Spec, label

# The stage that each column of a dry run shows.
_COLUMNS = {"features": "descriptors", "vocabulary": "vocabulary", "codes": "codes", "vectors": "weighting"}


@dataclass(frozen=True)
class Plan:
    name: str
    #: The value of each swept key, as it would be typed.
    values: dict[str, str]
    config: Config | None = None
    error: str | None = None

    @property
    def title(self) -> str:
        return " ".join([self.name, *(f"{key}={value}" for key, value in self.values.items())])


def swept_axes(request: Request) -> dict[str, list[Any]]:
    if not request.axes:
        raise InputError("Nothing is swept. Give a key several values, as in vocabulary.size=100,400.")
    for key, values in request.axes.items():
        if key in ("output", "sweep", *SEARCH_KEYS) or key.lstrip("+").startswith("hydra"):
            raise InputError(f"{key} cannot be swept. Give it one value.")
        if not values:
            raise InputError(f"The sweep has no values for {key}. Give it at least one.")
    return request.axes


def plan_trials(request: Request) -> list[Plan]:
    """Plan every combination. A bad value fails only its own trials. What fails them all is raised."""
    axes = {}
    for key, values in swept_axes(request).items():
        if isinstance(values, Interval):
            raise InputError(f"{key} is an interval, so the sweep needs a number of trials. Set trials=30.")
        axes[key] = {label(value): value for value in values}.values()
    trials = math.prod(map(len, axes.values()))
    if trials > MAX_TRIALS:
        raise InputError(
            f"The sweep has more than {MAX_TRIALS:,} trials. Sweep fewer keys or values, or set trials=30."
        )
    chosen = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return _sharing_splits(Planner(request, chosen, digits=len(str(trials))).plans)


class Planner:
    """Turns swept values into plans. The `first` show which settings have an effect in some trial."""

    def __init__(self, request: Request, first: Sequence[Spec], digits: int) -> None:
        self._request, self._digits = request, digits
        composed = [_composed(request, values) for values in first]
        valid = (own for own in composed if not isinstance(own, str))
        self._used = set[tuple[str, str]]().union(*map(used_settings, valid))
        self.plans = [self._checked(*own) for own in zip(count(1), first, composed, strict=False)]
        if not any(plan.config for plan in self.plans):
            raise InputError(self.plans[0].error)

    def plan(self, number: int, values: Spec) -> Plan:
        """Plan one more trial. A key that had an effect in a first one passes with any value."""
        composed = _composed(self._request, values)
        if not isinstance(composed, str):
            keys = {key for key, _ in self._used}
            self._used |= {(key, label(own)) for key, own in composed.settings().items() if key in keys}
        return self._checked(number, values, composed)

    def _checked(self, number: int, values: Spec, composed: Composed | str) -> Plan:
        shown = {key if key[1:] in SEVERAL else key.lstrip("+"): label(own) for key, own in values.items()}
        plan = Plan(f"trial_{number:0{self._digits}}", shown)
        if isinstance(composed, str):
            return replace(plan, error=composed)
        try:
            return replace(plan, config=checked(composed, self._used)[0])
        except InputError as error:
            return replace(plan, error=str(error))


def _composed(request: Request, values: Spec) -> Composed | str:
    try:
        return request.composed(values)
    except InputError as error:
        return str(error)


def _sharing_splits(plans: list[Plan]) -> list[Plan]:
    """Give trials with several seeds the first one's splits, or each would validate on the others' tests."""
    seeds = [plan.config.seed for plan in plans if plan.config]
    if len(set(seeds)) == 1:
        return plans

    def shared(config: Config | None) -> Config | None:
        if config is None or config.evaluation.seed is not None:
            return config
        return replace(config, evaluation=replace(config.evaluation, seed=seeds[0]))

    return [replace(plan, config=shared(plan.config)) for plan in plans]


def sharing(plans: Sequence[Plan]) -> str:
    """A table of the trials, in which those with one number in a stage's column share that stage's result."""
    stages = {plan.name: _stage_keys(plan.config) for plan in plans if plan.config}
    numbers: dict[str, dict[str, int]] = {stage: {} for stage in (*_COLUMNS, "classifiers")}
    rows = [["trial", *plans[0].values, *numbers]]
    for plan in plans:
        keys = stages.get(plan.name)
        cells = [
            f"#{seen.setdefault(keys[stage], len(seen) + 1)}" if keys else "–"
            for stage, seen in numbers.items()
        ]
        rows.append([plan.name, *plan.values.values(), *cells])
    totals = ", ".join(f"{stage} {len(seen)}" for stage, seen in numbers.items())
    return "\n".join(
        [
            aligned(rows),
            "",
            "Trials with the same number in a column share that stage.",
            f"Distinct results for these {len(plans)} trials: {totals}.",
            *(f"{plan.name} would fail: {plan.error}" for plan in plans if plan.error),
        ]
    )


def _stage_keys(config: Config) -> dict[str, str]:
    keys, plain = stage_keys(config.recipe, config.seed), config.plain()
    planned = {title: keys.planned(stage, plain) for title, stage in _COLUMNS.items()}
    classifiers = [
        keys.for_classifier(plain["classifiers"][name], own.raw).planned("classifier", plain)
        for name, own in config.classifiers.items()
    ]
    return planned | {"classifiers": key_of(classifiers)}
