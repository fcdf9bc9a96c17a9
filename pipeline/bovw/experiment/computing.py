"""A run's splits to its figures, its tables of predictions and its models."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bovw.config.settings import Config
from bovw.data.audit import Audit
from bovw.data.splitting.split_file import Split
from bovw.execution.workspace import Workspace
from bovw.experiment.feasibility import check_feasible
from bovw.experiment.likeness import bands_of
from bovw.experiment.pixel_notes import training_notes
from bovw.experiment.training import SplitRun
from bovw.model.bands import Bands
from bovw.model.model import Model
from bovw.model.shares import channel_shares
from bovw.results.metrics import Outcome, Predictions, Results
from bovw.specs import values_of


@dataclass(frozen=True)
class Computed:
    #: The part of `result.json` that comes from training and testing.
    figures: dict[str, Any]
    #: By the name of their file.
    tables: dict[str, Predictions]
    #: By classifier.
    models: dict[str, Model]
    #: The rows that the models were trained or tuned on.
    learned_from: np.ndarray

    def write_tables(self, folder: Path) -> None:
        for name, predictions in self.tables.items():
            predictions.write(folder / name)


def compute_run(config: Config, audit: Audit, splits: list[Split], space: Workspace) -> Computed:
    """Train and test on each split. The models are the given split's if it is among them, or the first's."""
    drawn = [split for split in splits if not split.beside]
    shipped = next((split for split in splits if split.beside), splits[0])
    counts = (
        len(set(_labels(audit, shipped))),
        len(shipped.train) + len(shipped.validation),
        len(shipped.test),
    )
    bands = Bands.commonest(map(bands_of, audit.facts))
    alpha = next((own.alpha for own in audit.facts if own.alpha), None)  # The audit holds them all to one.

    def adapted(split: Split) -> Config:
        extents = (audit.facts[row].extent for row in split.train.tolist())
        return replace(config, recipe=config.recipe.adapted(bands, alpha, extents))

    space = check_feasible(adapted(shipped), *counts, audit.sizes, space)
    outcomes: list[dict[str, Outcome]] = []
    for split in splits:
        if outcomes:  # Each split has codes of its own, and ten splits of Fisher vectors would fill a disk.
            space.cache.prune(config.cache.max_bytes)
        run = SplitRun(adapted(split), audit, split, space)
        models, own = run.finish()
        outcomes.append(own)
        if split is shipped:
            kept, vectors = models, _describe_vectors(run, models)
    results = Results(audit, outcomes[: len(drawn)])
    tables = {"predictions.csv": results.test, "validation.csv": results.validation}
    figures, recipe = results.summary(), next(iter(kept.values())).chain.recipe
    figures |= {
        "baseline": results.baseline([_labels(audit, split) for split in drawn]),
        "vectors": vectors,
        "pixels": {
            "channels": bands.count,
            "separate": bands.separate,
            "range": values_of(recipe.sizes)["range"],
        },
        "preface": list(shipped.preface),
        "notes": [
            *audit.notes,
            *training_notes(config.recipe.sizes, recipe, audit.facts),
            *(note for split in splits for note in split.notes),
            *figures["notes"],
            *_unconverged(figures),
        ],
    }
    if shipped.beside:
        given = Results(audit, outcomes[-1:])
        tables["given_test.csv"] = given.test
        figures["given_test"] = {
            "images": len(shipped.test),
            "classifiers": {name: given.test.sample.figures(given.test.right(name)) for name in kept},
        }
        figures["notes"] += given.summary()["notes"]
    figures["notes"] = list(dict.fromkeys(figures["notes"]))
    return Computed(figures, tables, kept, np.concatenate([shipped.train, shipped.validation]))


def _labels(audit: Audit, split: Split) -> list[str]:
    return [audit.items[row].label for row in split.train.tolist()]


def _describe_vectors(run: SplitRun, models: dict[str, Model]) -> dict[str, Any]:
    weightings = [model.weighting for model in models.values() if model.weighting]
    described: dict[str, Any] = {
        "length": run.config.recipe.vector_length(),
        "vocabularies": run.fitted.facts,
        "shares": weightings[0].shares.tolist() if weightings else None,
    }
    if weightings and (chain := run.fitted.chain).recipe.bands.separate:
        shares = channel_shares(chain, weightings[0]).tolist()
        described["channel_shares"] = dict(zip(chain.channels, shares, strict=True))
    return described


def _unconverged(summary: dict[str, Any]) -> list[str]:
    return [
        f"{name} stopped before it converged. Stronger regularisation, such as a smaller C, would help it."
        for name, figures in summary["classifiers"].items()
        if any(split["fit"].get("converged") is False for split in figures["splits"])
    ]
