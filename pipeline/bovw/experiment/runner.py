"""One experiment, from its config to its folder of results."""

import time
from pathlib import Path
from typing import Any

from bovw.data.audit import Audit
from bovw.data.split_file import Split, save_splits
from bovw.data.splits import make_splits
from bovw.errors import InputError
from bovw.experiment.cache import key_of
from bovw.experiment.config import Config
from bovw.experiment.feasibility import check_feasible
from bovw.experiment.folder import claimed
from bovw.experiment.inspection import Audits, inspect, list_dataset
from bovw.experiment.result_file import Run, describe_data, versions, write_result
from bovw.experiment.results import Outcome, Results
from bovw.experiment.training import SplitRun
from bovw.experiment.workspace import Workspace
from bovw.model.file import save
from bovw.model.model import Model
from bovw.report.run import write_pictures, write_report
from bovw.report.stored import read_result


def run_config(
    config: Config, space: Workspace | None = None, publish: bool = True, audits: Audits | None = None
) -> Run:
    """Run an experiment, or finish the one that its output folder holds.

    A sweep's trials share a `space` and `audits`. Without `publish` there is no model, picture or report.
    """
    with claimed(config.output, config.plain()) as folder:
        if space:
            return _run(config, folder, space, publish, audits)
        with Workspace.open(config.cache, config.compute) as own:
            return _run(config, folder, own, publish, audits)


def _run(config: Config, folder: Path, space: Workspace, publish: bool, audits: Audits | None) -> Run:
    start = time.perf_counter()
    space.seconds.clear()
    with space.timed("audit"):
        listing = list_dataset(config.dataset, space)
        audit = (audits or inspect)(listing, space)
        splits = make_splits(audit, config.evaluation, config.split_seed)
    data = describe_data(listing, audit, splits)
    drawn = [
        sorted(audit.digests[row] for row in side) for split in splits for side in (split.train, split.test)
    ]
    inputs = key_of(data["digest"], drawn, config.recipe.plugin_versions())
    wanted = ["model.npz", *["report.html"] * config.report] if publish else []
    stored = _finished(folder, inputs)
    if stored and all((folder / name).exists() for name in wanted):
        return Run(folder, stored)

    result, models = _compute(config, audit, splits, space, None if stored else folder)
    result |= {"data": data, "inputs": inputs, "seed": config.seed, "versions": versions()}
    if stored:
        result = _confirmed(stored, result, folder)
    model = models[result["best"]]
    if publish:
        with space.timed("model"):
            save(model, folder / "model.npz")
    if not stored:
        result["seconds"] = dict(space.seconds) | {"total": time.perf_counter() - start}
        write_result(folder, result)
    if publish:
        write_pictures(folder, result)
        if config.report:
            write_report(folder, result, model)
    return Run(folder, result)


def _compute(
    config: Config, audit: Audit, splits: list[Split], space: Workspace, folder: Path | None
) -> tuple[dict[str, Any], dict[str, Model]]:
    """Return the figures and the first split's models, and write the tables to `folder`."""
    training_labels = [[audit.items[row].label for row in split.train.tolist()] for split in splits]
    first = splits[0]
    counts = len(set(training_labels[0])), len(first.train) + len(first.validation), len(first.test)
    space = check_feasible(config, *counts, audit.sizes, space)
    outcomes: list[dict[str, Outcome]] = []
    kept = {}
    for split in splits:
        if outcomes:  # Each split has codes of its own, and ten splits of Fisher vectors would fill a disk.
            space.cache.prune(config.cache.max_bytes)
        run = SplitRun(config, audit, split, space)
        models, own = run.finish()
        outcomes.append(own)
        if split is first:
            kept, weightings = models, [model.weighting for model in models.values() if model.weighting]
            vectors = {
                "length": config.recipe.vector_length(),
                "vocabularies": run.fitted.facts,
                "shares": weightings[0].shares.tolist() if weightings else None,
            }
    results = Results(audit, outcomes)
    if folder:
        save_splits(folder / "splits.json", audit, splits)
        results.test.write(folder / "predictions.csv", with_split=len(splits) > 1)
        results.validation.write(folder / "validation.csv", with_split=len(splits) > 1)
    summary = results.summary()
    notes = [*dict.fromkeys(note for split in splits for note in split.notes), *_unconverged(summary)]
    return summary | {"baseline": results.baseline(training_labels), "vectors": vectors, "notes": notes}, kept


def _finished(folder: Path, inputs: str) -> dict[str, Any] | None:
    if not (folder / "result.json").exists():
        return None
    stored = read_result(folder)
    if stored.get("inputs") != inputs:
        raise InputError(
            f"The output {folder} holds a finished run, and the images, labels, splits or plug-ins "
            "have changed since. Set another output, or delete that folder."
        )
    return stored


def _confirmed(stored: dict[str, Any], again: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A model that is made after its run must be the one that the run's figures describe."""
    for name, figures in stored["classifiers"].items():
        if any(
            figures[key] != again["classifiers"][name][key] for key in ("accuracy", "validation_accuracy")
        ):
            raise InputError(
                f"The run in {folder} was made with other versions or on another CPU, "
                f"and gives other figures here. Run it anew: bovw run {folder / 'config.yaml'}"
            )
    return stored


def _unconverged(summary: dict[str, Any]) -> list[str]:
    return [
        f"{name} stopped before it converged. Stronger regularisation, such as a smaller C, would help it."
        for name, figures in summary["classifiers"].items()
        if any(split["fit"].get("converged") is False for split in figures["splits"])
    ]
