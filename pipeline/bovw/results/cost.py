"""How long each run would take alone. In a sweep, the first trial pays for the stages that others reuse."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bovw.execution.graph import STAGES, Keys
from bovw.specs import Spec

_STAGE_OF = {timer: name for name, stage in STAGES.items() for timer in stage.timers}


def seconds_alone(runs: Sequence[tuple[Spec, Mapping[str, float]]]) -> list[float]:
    """A run is its settings and its timers. A stage costs the most that it took for those settings."""
    # A stage that came from the cache may have no time at all, so each run asks for every known timer.
    timers = {timer for _, seconds in runs for timer in seconds} - {"total"}
    keys = [{timer: _key(timer, settings) for timer in timers} for settings, _ in runs]
    longest: defaultdict[tuple[str, str], float] = defaultdict(float)
    for own, (_, seconds) in zip(keys, runs, strict=True):
        for timer, key in own.items():
            longest[timer, key] = max(longest[timer, key], seconds.get(timer, 0))
    return [
        seconds["total"] + sum(longest[timer, key] - seconds.get(timer, 0) for timer, key in own.items())
        for own, (_, seconds) in zip(keys, runs, strict=True)
    ]


def _key(timer: str, settings: Spec) -> str:
    """A timer that no stage has is a classifier's."""
    keys = Keys(settings).for_classifier(settings.get("classifiers", {}).get(timer))
    return keys.planned(_STAGE_OF.get(timer, "classifier"), settings)
