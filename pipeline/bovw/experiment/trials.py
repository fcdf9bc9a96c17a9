"""A sweep's trials: one for each combination of values, with its config or the reason why it has none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from bovw.config.compose import Request
from bovw.config.idle import Composed, checked, used_settings
from bovw.config.schema import SEVERAL
from bovw.config.settings import Config
from bovw.config.short_forms import MAX_TRIALS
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


def plan_trials(request: Request) -> list[Plan]:
    """A bad value fails only its own trials. What fails them all is raised."""
    axes = {key: {label(value): value for value in values} for key, values in request.axes.items()}
    if not axes:
        raise InputError("Nothing is swept. Give a key several values, as in vocabulary.size=100,400.")
    for key, values in axes.items():
        if key in ("output", "sweep") or key.lstrip("+").startswith("hydra"):
            raise InputError(f"{key} cannot be swept. Give it one value.")
        if not values:
            raise InputError(f"The sweep has no values for {key}. Give it at least one.")
    count = math.prod(map(len, axes.values()))
    if count > MAX_TRIALS:
        raise InputError(f"The sweep has more than {MAX_TRIALS:,} trials. Sweep fewer keys or values.")
    chosen = [dict(zip(axes, labels, strict=True)) for labels in product(*axes.values())]
    composed = [_composed(request, {key: axes[key][text] for key, text in own.items()}) for own in chosen]
    used = set[tuple[str, str]]().union(*(used_settings(own) for own in composed if not isinstance(own, str)))
    plans = []
    for number, (labels, own) in enumerate(zip(chosen, composed, strict=True), 1):
        shown = {key if key[1:] in SEVERAL else key.lstrip("+"): text for key, text in labels.items()}
        plan = Plan(f"trial_{number:0{len(str(count))}}", shown)
        try:
            plans.append(
                replace(plan, error=own)
                if isinstance(own, str)
                else replace(plan, config=checked(own, used)[0])
            )
        except InputError as error:
            plans.append(replace(plan, error=str(error)))
    if not any(plan.config for plan in plans):
        raise InputError(plans[0].error)
    return _sharing_splits(plans)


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
    numbers: dict[str, dict[str, int]] = {stage: {} for stage in next(iter(stages.values()))}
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
