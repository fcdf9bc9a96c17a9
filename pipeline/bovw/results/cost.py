"""How long each run would take alone. In a sweep, the first trial pays for the stages that others reuse."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

# A histogram's word maps serve every value of these.
_AFTER_WORD_MAPS = ("grids", "levels", "tfidf", "norm", "blend")


def seconds_alone(runs: Sequence[tuple[Mapping[str, Any], Mapping[str, float]]]) -> list[float]:
    """A run is its settings and its stage times. A stage costs the most that it took for those settings."""
    longest: defaultdict[str, float] = defaultdict(float)
    for settings, seconds in runs:
        for stage, own in seconds.items():
            key = _stage_key(stage, settings)
            longest[key] = max(longest[key], own)
    # A stage that came from the cache may have no time at all, so each run asks for every known stage.
    names = {stage for _, seconds in runs for stage in seconds} - {"total"}
    return [
        seconds["total"]
        + sum(longest[_stage_key(stage, settings)] - seconds.get(stage, 0) for stage in names)
        for settings, seconds in runs
    ]


def _stage_key(stage: str, settings: Mapping[str, Any]) -> str:
    """Name a stage with the settings that its work depends on."""
    encoding = settings.get("encoding", {})
    if stage in ("encode", "test") and encoding.get("kind") == "histogram":
        encoding = {key: value for key, value in encoding.items() if key not in _AFTER_WORD_MAPS}
    upstream = [
        settings.get("dataset"),
        [settings.get(section) for section in ("preprocess", "features", "evaluation", "seed", "model")],
        [settings.get("reduce"), settings.get("vocabulary"), encoding.get("position"), encoding.get("scale")],
        encoding,
        settings.get("classifiers", {}).get(stage),
    ]
    depth = {"audit": 1, "sample": 2, "vocabulary": 3}.get(stage)
    return repr([stage, upstream[:depth]])
