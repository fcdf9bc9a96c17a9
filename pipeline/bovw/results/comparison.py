"""Any finished runs as trials, labelled by the settings in which they differ."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bovw.results.leaderboard import Leaderboard, Trial
from bovw.results.stored import decisive, read_record, read_result, read_sides
from bovw.specs import label

# Stages stand in these sections by name, and the names are a setting too.
_NAMED_STAGES = ("features", "classifiers")
_DIGEST_SHOWN = 8


def labelled(trials: Sequence[Trial]) -> list[Trial]:
    settings = [_settings(trial) for trial in trials]
    finished = [own for trial, own in zip(trials, settings, strict=True) if trial.error is None]
    # A key that only some kind of stage has is no difference in itself: the kind already says so.
    keys = [
        key
        for key in dict.fromkeys(key for own in finished for key in own)
        if len({own[key] for own in finished if key in own}) > 1
    ]
    # The images' digest is news only where one data set has changed between runs.
    contents = {(own["dataset"], own["images"]) for own in finished}
    if "images" in keys and len(contents) == len(dict(contents)):
        keys.remove("images")
    if "evaluation.seed" in keys and all(own.get("evaluation.seed") == own.get("seed") for own in finished):
        keys.remove("evaluation.seed")
    values = [{key: own.get(key, "–") for key in keys} for own in settings]
    counts = Counter(tuple(own.values()) for own in values)
    return [
        # Runs with the same settings and seed are not pooled, as their spread would mean nothing.
        replace(trial, values=own | ({"run": str(trial.folder)} if counts[tuple(own.values())] > 1 else {}))
        for trial, own in zip(trials, values, strict=True)
    ]


def unlike_tests(leaderboard: Leaderboard) -> list[str]:
    tested = [
        frozenset(side for trial in row.trials for side in read_sides(trial.folder, "test"))
        for row in leaderboard.rows
        if row.runs
    ]
    if others := [f"#{place}" for place, own in enumerate(tested, 1) if own != tested[0]]:
        return [
            f"The test images of {', '.join(others)} differ from those of #1, so their results cannot be "
            "compared directly. evaluation.splits=RUN/splits.json gives runs the same images."
        ]
    return []


def _settings(trial: Trial) -> dict[str, str]:
    if trial.error is not None:
        return trial.values
    images = read_result(trial.folder)["data"]["digest"][:_DIGEST_SHOWN]
    settings = decisive(read_record(trial.folder)[1])
    flat = dict(_flat(settings))
    if "seed" in flat and flat.get("evaluation.seed", "null") == "null":
        flat["evaluation.seed"] = flat["seed"]
    name, path = (flat.pop(f"dataset.{key}", "null") for key in ("name", "path"))
    names = {section: "+".join(settings[section]) for section in _NAMED_STAGES if section in settings}
    kept = {key: value for key, value in flat.items() if not key.endswith(".digest")}
    return {"dataset": name if path == "null" else path, "images": images, **names, **kept}


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}".removesuffix(".kind"), _text(value)


def _text(value: Any) -> str:
    """Write a value as an override would. A list of one is that one, so that a chart can place a number."""
    if isinstance(value, list):
        return _text(value[0]) if len(value) == 1 else f"[{','.join(map(_text, value))}]"
    if isinstance(value, Mapping):
        settings = ",".join(f"{key}={_text(item)}" for key, item in value.items() if key != "kind")
        return f"{value.get('kind')}:{settings}".rstrip(":")
    return str(value).removesuffix(".0") if isinstance(value, float) else label(value)
