"""One experiment, from its config to its folder of results."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from bovw.config.overrides import label
from bovw.config.settings import Config
from bovw.data.audit import Audit
from bovw.data.splitting.protocol import Protocol
from bovw.data.splitting.split_file import save_splits
from bovw.data.splitting.splits import make_splits, resolved_kind
from bovw.errors import InputError
from bovw.execution.cache import key_of
from bovw.execution.workspace import Workspace
from bovw.experiment.computing import Computed, compute_run
from bovw.experiment.inspection import Audits, inspect, list_dataset
from bovw.experiment.pixel_notes import idle_pixel_notes
from bovw.model.file import save
from bovw.model.seen import Seen
from bovw.report.run import write_pictures, write_report
from bovw.results.folder import claimed
from bovw.results.result_file import Run, describe_data, versions, write_result
from bovw.results.stored import read_result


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
        audit = (audits or inspect)(listing, space, config.evaluation.duplicates, config.recipe.sizes)
        notes = [*_idle_protocol_notes(config, audit), *idle_pixel_notes(config, audit.facts)]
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

    computed = compute_run(config, audit, splits, space)
    if stored:
        result = _confirmed(stored, computed, folder)
    else:
        save_splits(folder / "splits.json", audit, splits)
        computed.write_tables(folder)
        result = computed.figures | {"notes": [*notes, *computed.figures["notes"]]}
        result |= {"data": data, "inputs": inputs, "seed": config.seed, "versions": versions()}
    if publish:
        with space.timed("model"):
            seen = Seen.of(audit, computed.learned_from, config.evaluation.duplicates)
            model = replace(computed.models[result["best"]], seen=seen)
            save(model, folder / "model.npz")
    if not stored:
        result["seconds"] = dict(space.seconds) | {"total": time.perf_counter() - start}
        write_result(folder, result)
    if publish:
        write_pictures(folder, result)
        if config.report:
            write_report(folder, result, model)
    return Run(folder, result)


def _idle_protocol_notes(config: Config, audit: Audit) -> list[str]:
    """Only the data set tells what `evaluation=auto` is, and so which of its settings have no effect."""
    protocol = config.evaluation
    if protocol.kind != "auto" or protocol.splits is not None:
        return []
    notes = []
    for name, reason in protocol.idle(resolved_kind(audit, protocol)).items():
        if (value := getattr(protocol, name)) != getattr(Protocol, name):
            message = f"evaluation.{name}={label(value)} has no effect: {reason}"
            if f"evaluation.{name}" in config.asked:
                raise InputError(f"{message}, or leave it out.")
            notes.append(f"{message}.")
    return notes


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


def _confirmed(stored: dict[str, Any], again: Computed, folder: Path) -> dict[str, Any]:
    """A model that is made after its run must be the one that gave the run's predictions."""
    for file, predictions in again.tables.items():
        if predictions.names and not predictions.stand_in(folder / file):
            raise InputError(
                f"The run in {folder} was made with other versions or on another CPU, "
                f"and gives other figures here. Run it anew: bovw run {folder / 'config.yaml'}"
            )
    return stored
