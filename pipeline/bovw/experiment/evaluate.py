"""A saved model's metrics on a labelled data set, in the files of a run."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bovw.config.settings import Dataset
from bovw.data.audit import Audit, digest_file
from bovw.data.layout import INFERRED, Item, Listing, setting, some
from bovw.data.splitting.split_file import NO_ROWS, Split, save_splits
from bovw.errors import InputError
from bovw.execution.workspace import Workspace
from bovw.experiment.auditing import audit_images, list_dataset
from bovw.model.model import Model
from bovw.model.seen import Seen
from bovw.report.run import write_pictures, write_report
from bovw.results.folder import claimed
from bovw.results.metrics import Outcome, Results
from bovw.results.result_file import Run, describe_data, versions, write_result
from bovw.results.stored import EVALUATION_RECORD, read_sides
from bovw.specs import values_of

_NAMED = 10
# If the model knows more of the images than this, the rest are likelier to be missed duplicates than a test.
_NO_TEST = 0.9


def evaluate(
    model: Model,
    model_file: Path,
    dataset: Dataset,
    space: Workspace,
    part: str | None = None,
    output: Path | None = None,
    duplicates: str | None = None,
) -> Run:
    """Score one part of a data set, or "all", without the images that the model knows.

    The part is by default the test part, if there is one. `duplicates` is by default that of the model's run.
    """
    seen = model.seen or _seen_by_run(model_file)
    duplicates = duplicates or seen.duplicates
    data = Path(dataset.path or str(dataset.name))
    with space.timed("audit"):
        whole = _list_for(model, dataset, space)
        part = part or ("test" if any(item.part == "test" for item in whole.items) else "all")
        listing = _only(whole, part, data)
        audit = audit_images(listing, space, duplicates, model.chain.recipe.sizes, model.chain.recipe.bands)
        _require_known_class(model, audit, data)
        is_known = seen.among(audit, space.workers.threads) | _in_known_groups(seen, whole, audit)
    known = np.flatnonzero(is_known)
    split, preface, notes = _without_known(known, len(audit.items), duplicates)
    if passed_over := len(whole.items) - len(listing.items):
        notes.append(f"Only the {part} part was scored. --part all adds the other {passed_over:,} images.")
    items = [audit.items[row] for row in split.test.tolist()]
    described = describe_data(listing, audit, [split])
    described |= {"left_out": [], "seen": [audit.items[row].name for row in known.tolist()]}
    settings = values_of(dataset.layout) | _read_otherwise(model, dataset)
    record = {
        "model": {"path": str(model_file.absolute()), "digest": digest_file(model_file)},
        "dataset": {"path": str(data), "part": part, "digest": described["digest"]}
        | {key: value for key, value in settings.items() if value is not None},
        **model.chain.recipe.plain(),
    }
    if duplicates != seen.duplicates:
        record["duplicates"] = duplicates
    with claimed(output, record, EVALUATION_RECORD) as folder:
        with space.timed("test"):
            score = partial(model.decision_function, workers=1)
            scores = np.concatenate(list(space.over_batches("Testing", score, [item.path for item in items])))
        seconds = space.seconds["test"]
        outcome = Outcome(
            model.classes, model.scorer.inverse_temperature, {}, NO_ROWS, NO_ROWS, split.test, scores, seconds
        )
        results = Results(audit, [{model.name: outcome}])
        result: dict[str, Any] = results.summary() | {
            "baseline": results.baseline([[item.label for item in items]]),
            "vectors": {"length": model.chain.recipe.vector_length(), "vocabularies": {}, "shares": None},
            "preface": preface,
            "notes": [*audit.notes, *notes, *_unseen_classes(model, items), *results.notes()],
            "data": described,
            "seed": None,
            "versions": versions(),
            "seconds": space.elapsed(),
        }
        save_splits(folder / "splits.json", audit, [split])
        results.test.write(folder / "predictions.csv")
        write_result(folder, result)
        write_pictures(folder, result)
        write_report(folder, result, model)
    return Run(folder, result)


def _list_for(model: Model, dataset: Dataset, space: Workspace) -> Listing:
    """If the top folders are none of the model's classes, take the level of folders that has most of them."""

    def known(listing: Listing) -> int:
        classes = set(model.classes)
        return sum(item.label in classes for item in listing.items)

    best = list_dataset(dataset, space)
    if known(best) or dataset.layout != INFERRED:
        return best
    with suppress(InputError):  # There is no such level.
        for level in range(1, max(item.name.count("/") for item in best.items) + 1):
            listing = list_dataset(replace(dataset, level=level), space)
            if known(listing) > known(best):
                said = f"The model's classes are found at {setting('level', level)}."
                best = replace(listing, reading=(said, *listing.reading))
    return best


def _read_otherwise(model: Model, dataset: Dataset) -> dict[str, Any]:
    """The settings of pixels that were given, and that the model now uses."""
    used, defaults = values_of(model.chain.recipe.sizes), values_of(Dataset().sizes)
    return {
        key: value for key, value in values_of(dataset.sizes).items() if defaults[key] != value == used[key]
    }


def _in_known_groups(seen: Seen, whole: Listing, audit: Audit) -> np.ndarray:
    """Mark the images whose group has a file that the model knows, in any part of the data set."""
    scored, digests, groups = {item.group for item in audit.items} - {None}, seen.file_digests(), set()
    for item in whole.items:
        if item.group in scored and item.group not in groups:
            with suppress(InputError):
                if digest_file(item.path) in digests:
                    groups.add(item.group)
    return np.array([item.group in groups for item in audit.items])


def _seen_by_run(model_file: Path) -> Seen:
    """A model of format 1 keeps nothing of its images, but its run's folder names them."""
    in_run = model_file.name == "model.npz" and model_file.with_name("splits.json").exists()
    return Seen.of_digests(sorted(read_sides(model_file.parent, "train")[0]) if in_run else [])


def _require_known_class(model: Model, audit: Audit, data: Path) -> None:
    labels = [item.label for item in audit.items]
    if set(labels).isdisjoint(model.classes):
        raise InputError(
            f"{data} has none of the model's classes: it has {some(labels, _NAMED)}, "
            f"and the model knows {some(model.classes, _NAMED)}. "
            "Classes match by name, so rename the folders or labels."
        )


def _without_known(known: np.ndarray, count: int, duplicates: str) -> tuple[Split, list[str], list[str]]:
    """Return the images to score, what must be said first, and what beside the metrics."""
    everything = Split(NO_ROWS, NO_ROWS, np.arange(count), NO_ROWS)
    if not len(known):
        return everything, [], []
    finding = (
        f"The model was trained on {len(known):,} of these {count:,} images, "
        "or on their duplicates, near-duplicates or group mates"
    )
    if duplicates == "keep" or len(known) > _NO_TEST * count:
        return everything, [f"{finding}, so its accuracy here is too high. This is no test of it."], []
    split = replace(everything, test=np.setdiff1d(everything.test, known), left_out=known)
    return split, [], [f"{finding}. They were left out, and result.json names them."]


def _only(listing: Listing, part: str, data: Path) -> Listing:
    items = tuple(item for item in listing.items if part in ("all", item.part))
    if not items:
        raise InputError(f"{data} has no {part} part. Leave out --part.")
    return replace(listing, items=items)


def _unseen_classes(model: Model, items: list[Item]) -> Iterator[str]:
    if unseen := [item.label for item in items if item.label not in model.classes]:
        names = some(unseen, _NAMED)
        yield f"The model has never seen {names}. Those {len(unseen):,} images count as errors."
