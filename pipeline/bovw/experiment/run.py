"""One experiment, from its config to its folder of results."""

import os
from contextlib import nullcontext
from pathlib import Path

from bovw.config.compose import Overrides, compose
from bovw.config.settings import Config
from bovw.data.splitting.splits import make_splits
from bovw.execution.workspace import Workspace
from bovw.experiment.auditing import Audits, audit_images, list_dataset
from bovw.experiment.feasibility import fit_to_budget
from bovw.experiment.testing import score_models
from bovw.experiment.training import fit_models
from bovw.experiment.writing import RunWriter
from bovw.results.folder import claimed
from bovw.results.result_file import Run


def run(file: str | os.PathLike[str] | None = None, overrides: Overrides = ()) -> Run:
    """Run an experiment, as ``bovw run FILE key=value ...`` does.

    Parameters
    ----------
    file : path-like, optional
        A YAML file of settings. With no data set there or in `overrides`, the demo runs.
    overrides : dict or sequence of str, optional
        Settings that outrank the file's: ``{"vocabulary.size": 64}``, ``{"vocabulary": {"size": 64}}``, or
        as on the command line, ``["vocabulary.size=64"]``.

    Returns
    -------
    Run
        The folder of results, and what its ``result.json`` holds.

    Examples
    --------
    >>> import bovw
    >>> run = bovw.run(overrides={"experiment": "fast", "report": False, "output": "first"})
    >>> run.folder.name, run.result["best"]
    ('first', 'svm')
    >>> run.result["classifiers"]["svm"]["accuracy"] > 0.7
    True
    """
    return run_config(compose(file, overrides))


def run_config(
    config: Config, space: Workspace | None = None, publish: bool = True, audits: Audits | None = None
) -> Run:
    """Run an experiment, or finish the one that its output folder holds.

    A sweep's trials share a `space` and `audits`. Without `publish` there is no model, picture or report.
    """
    with (
        claimed(config.output, config.plain()) as folder,
        nullcontext(space) if space else Workspace.open(config.cache, config.compute) as opened,
    ):
        return _run(config, folder, opened, publish, audits)


def _run(config: Config, folder: Path, space: Workspace, publish: bool, audits: Audits | None) -> Run:
    """List, audit, split, fit, score, write."""
    space.restart_clock()
    with space.timed("audit"):
        listing = list_dataset(config.dataset, space)
        audit = (audits or audit_images)(listing, space, config.evaluation.duplicates, config.recipe.sizes)
        splits = make_splits(audit, config.evaluation, config.split_seed)
    writer = RunWriter(folder, config, listing, audit, splits, publish)
    if finished := writer.finished():
        return finished
    space = fit_to_budget(config, audit, writer.shipped, space)
    for split in splits:
        fitted, trained = fit_models(config, audit, split, space)
        outcomes = score_models(fitted, trained, audit, split)
        writer.add(split, fitted, trained, outcomes)
        if split is not splits[-1]:  # Ten splits of Fisher vectors would fill a disk.
            space.cache.prune(config.cache.max_bytes)
    return writer.write(space)
