"""A saved model's figures on a labelled data set, in the files of a run."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bovw.data.audit import Audit, digest_file
from bovw.data.listing import Item, Listing
from bovw.data.split_file import Split, save_splits
from bovw.errors import InputError
from bovw.experiment.config import Dataset
from bovw.experiment.folder import claimed
from bovw.experiment.inspection import inspect, list_dataset
from bovw.experiment.result_file import Run, describe_data, versions, write_result
from bovw.experiment.results import Outcome, Results
from bovw.experiment.workspace import Workspace
from bovw.model.model import Model
from bovw.report.run import write_pictures, write_report
from bovw.report.stored import EVALUATION_RECORD, read_sides

_NAMED = 10
_NO_ROWS = np.empty(0, np.intp)


def evaluate(
    model: Model,
    model_file: Path,
    data: Path,
    space: Workspace,
    part: str | None = None,
    output: Path | None = None,
) -> Run:
    """Score one part of a data set, or "all". By default that is its test part, if it has one."""
    start = time.perf_counter()
    with space.timed("audit"):
        whole = list_dataset(Dataset(path=str(data)), space)
        part = part or ("test" if any(item.part == "test" for item in whole.items) else "all")
        listing = _only(whole, part, data)
        audit = inspect(listing, space)
    labels = [item.label for item in audit.items]
    if set(labels).isdisjoint(model.classes):
        raise InputError(
            f"{data} has none of the model's classes: it has {_some(labels)}, and the model knows "
            f"{_some(list(model.classes))}. Classes match by name, so rename the folders or labels."
        )
    split = Split(_NO_ROWS, _NO_ROWS, np.arange(len(labels)), _NO_ROWS)
    described = describe_data(listing, audit, [split])
    record = {
        "model": {"path": str(model_file.absolute()), "digest": digest_file(model_file)},
        "dataset": {"path": str(data.absolute()), "part": part, "digest": described["digest"]},
        **model.chain.recipe.plain(),
    }
    with claimed(output, record, EVALUATION_RECORD) as folder:
        with space.timed("test"):
            scores = _scores(model, audit, space)
        outcome = Outcome(
            model.classes,
            model.scorer.sharpness,
            {},
            _NO_ROWS,
            _NO_ROWS,
            split.test,
            scores,
            space.seconds["test"],
        )
        results = Results(audit, [{model.name: outcome}])
        passed_over = len(whole.items) - len(listing.items)
        notes = [
            f"Only the {part} part was scored. --part all adds the other {passed_over:,} images."
        ] * bool(passed_over)
        result: dict[str, Any] = results.summary() | {
            "baseline": results.baseline([labels]),
            "vectors": {"length": model.chain.recipe.vector_length(), "vocabularies": {}, "shares": None},
            "notes": [*notes, *_cautions(model, model_file, audit)],
            "data": described,
            "seed": None,
            "versions": versions(),
            "seconds": dict(space.seconds) | {"total": time.perf_counter() - start},
        }
        save_splits(folder / "splits.json", audit, [split])
        results.test.write(folder / "predictions.csv", with_split=False)
        write_result(folder, result)
        write_pictures(folder, result)
        write_report(folder, result, model)
    return Run(folder, result)


def _only(listing: Listing, part: str, data: Path) -> Listing:
    items = tuple(item for item in listing.items if part in ("all", item.part))
    if not items:
        raise InputError(f"{data} has no {part} part. Leave out --part.")
    return replace(listing, items=items)


def _scores(model: Model, audit: Audit, space: Workspace) -> np.ndarray:
    def score(items: list[Item]) -> np.ndarray:
        return model.decision_function([item.path for item in items], workers=1)

    return np.concatenate(list(space.over_batches("Testing", score, audit.items)))


def _cautions(model: Model, model_file: Path, audit: Audit) -> Iterator[str]:
    if unseen := [item.label for item in audit.items if item.label not in model.classes]:
        yield f"The model has never seen {_some(unseen)}. Those {len(unseen):,} images count as errors."
    if model_file.name == "model.npz" and model_file.with_name("splits.json").exists():
        trained = read_sides(model_file.parent, "train")[0]
        if count := sum(digest in trained for digest in audit.digests):
            yield f"The model was trained on {count:,} of these images, so the figures are too high."


def _some(labels: list[str]) -> str:
    names = sorted(set(labels))
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
