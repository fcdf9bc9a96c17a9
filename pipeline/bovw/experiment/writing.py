"""A run's outcomes to the files of its folder. docs/formats.md describes them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bovw.config.settings import Config
from bovw.data.audit import Audit
from bovw.data.layout import Listing
from bovw.data.splitting.split_file import Split, save_splits
from bovw.errors import InputError
from bovw.execution.cache import key_of
from bovw.execution.workspace import Workspace
from bovw.experiment.idle import idle_notes
from bovw.experiment.pixel_notes import training_notes
from bovw.experiment.training import Trained
from bovw.model.fitting import FittedChain
from bovw.model.kernel_weights import channel_shares
from bovw.model.seen import Seen
from bovw.report.run import write_pictures, write_report
from bovw.results.metrics import Outcome, Predictions, Results
from bovw.results.result_file import Run, describe_data, versions, write_result
from bovw.results.stored import read_result
from bovw.specs import values_of


class RunWriter:
    """Gathers each split's outcomes, and writes what the folder does not hold yet."""

    def __init__(
        self, folder: Path, config: Config, listing: Listing, audit: Audit, splits: list[Split], publish: bool
    ) -> None:
        self._folder, self._config, self._audit = folder, config, audit
        self._splits, self._publish = splits, publish
        #: The split whose model is saved: the given one if it is among them, or else the first.
        self.shipped = next((split for split in splits if split.beside), splits[0])
        self._notes = idle_notes(config, audit, self.shipped)
        self._data = describe_data(listing, audit, splits)
        sides = [side for split in splits for side in (split.train, split.test)]
        images = [sorted(audit.digests[row] for row in side) for side in sides]
        self._inputs = key_of(self._data["digest"], images, config.recipe.plugin_versions())
        self._stored = self._read_stored()
        self._outcomes: list[dict[str, Outcome]] = []

    def finished(self) -> Run | None:
        """Return the run, if the folder holds all of it already."""
        wanted = []
        if self._publish:
            wanted = ["model.npz", "report.html"] if self._config.report else ["model.npz"]
        if self._stored and all((self._folder / name).exists() for name in wanted):
            return Run(self._folder, self._stored)
        return None

    def add(
        self, split: Split, fitted: FittedChain, trained: Mapping[str, Trained], outcomes: dict[str, Outcome]
    ) -> None:
        self._outcomes.append(outcomes)
        if split is self.shipped:
            self._fitted, self._trained = fitted, trained

    def write(self, space: Workspace) -> Run:
        folder, (result, tables) = self._folder, self._result()
        if self._stored:
            _require_same_predictions(tables, folder)
            result = self._stored
        else:
            save_splits(folder / "splits.json", self._audit, self._splits)
            for name, predictions in tables.items():
                predictions.write(folder / name)
        if self._publish:
            with space.timed("model"):
                learned_from = np.concatenate([self.shipped.train, self.shipped.validation])
                seen = Seen.of(self._audit, learned_from, self._config.evaluation.duplicates)
                model = replace(self._trained[result["best"]].model, seen=seen)
                model.save(folder / "model.npz")
        if not self._stored:
            result["seconds"] = space.elapsed()
            write_result(folder, result)
        if self._publish:
            write_pictures(folder, result)
            if self._config.report:
                write_report(folder, result, model)
        return Run(folder, result)

    def _read_stored(self) -> dict[str, Any] | None:
        if not (self._folder / "result.json").exists():
            return None
        stored = read_result(self._folder)
        if stored.get("inputs") != self._inputs:
            raise InputError(
                f"The output {self._folder} holds a finished run, and the images, labels, splits or plug-ins "
                "have changed since. Set another output, or delete that folder."
            )
        return stored

    def _result(self) -> tuple[dict[str, Any], dict[str, Predictions]]:
        """Return what result.json holds, and the tables of predictions by the name of their file."""
        audit, recipe = self._audit, self._fitted.chain.recipe
        drawn = [split for split in self._splits if not split.beside]
        results = Results(audit, self._outcomes[: len(drawn)])
        tables = {"predictions.csv": results.test, "validation.csv": results.validation}
        result = results.summary()
        notes = [
            *self._notes,
            *audit.notes,
            *training_notes(self._config.recipe.sizes, recipe, audit.facts),
            *(note for split in self._splits for note in split.notes),
            *results.notes(),
        ]
        if self.shipped.beside:
            given = Results(audit, self._outcomes[-1:])
            tables["given_test.csv"] = given.test
            metrics = {name: given.test.sample.metrics(given.test.right(name)) for name in self._trained}
            result["given_test"] = {"images": len(self.shipped.test), "classifiers": metrics}
            notes += given.notes()
        bands, bounds = recipe.bands, values_of(recipe.sizes)["range"]
        return result | {
            "baseline": results.baseline([[audit.items[row].label for row in own.train] for own in drawn]),
            "vectors": _describe_vectors(self._fitted),
            "pixels": {"channels": bands.count, "separate": bands.separate, "range": bounds},
            "preface": list(self.shipped.preface),
            "notes": list(dict.fromkeys(notes)),
            "data": self._data,
            "inputs": self._inputs,
            "seed": self._config.seed,
            "versions": versions(),
        }, tables


def _describe_vectors(fitted: FittedChain) -> dict[str, Any]:
    chain, weighting = fitted.chain, fitted.chain.weighting
    described = {
        "length": chain.recipe.vector_length(),
        "vocabularies": fitted.facts,
        "shares": weighting and weighting.shares.tolist(),
    }
    if weighting and chain.recipe.bands.separate:
        shares = channel_shares(chain, weighting).tolist()
        described["channel_shares"] = dict(zip(chain.channels, shares, strict=True))
    return described


def _require_same_predictions(tables: Mapping[str, Predictions], folder: Path) -> None:
    """A model that is made after its run must be the one that gave the run's predictions."""
    for file, predictions in tables.items():
        if predictions.names and not predictions.stand_in(folder / file):
            raise InputError(
                f"The run in {folder} was made with other versions or on another CPU, "
                f"and gives other predictions here. Run it anew: bovw run {folder / 'config.yaml'}"
            )
