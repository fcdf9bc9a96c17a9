"""The folder of `bovw tune`: a model from early on, and at last the winner's run and the search's record."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bovw.config.compose import Request
from bovw.config.settings import Config
from bovw.config.short_config import short_config
from bovw.data.audit import Audit
from bovw.data.layout import Listing
from bovw.data.splitting.split_file import SIDES, Split
from bovw.errors import InputError
from bovw.execution.cache import key_of
from bovw.execution.graph import array_digests
from bovw.experiment.auditing import stamp_of
from bovw.experiment.feasibility import fit_to_budget
from bovw.experiment.testing import score_models
from bovw.experiment.training import Examples, fit_classifiers, fit_models
from bovw.experiment.tuning.search import Judged
from bovw.experiment.tuning.setup import Setup
from bovw.experiment.writing import RunWriter
from bovw.files import write_text
from bovw.learning.classifiers.ridge import RidgeClassifier
from bovw.model.seen import Seen
from bovw.report.tuning import write_tuning_plot
from bovw.results.folder import OUTPUTS, claimed, config_text
from bovw.results.result_file import Run
from bovw.results.stored import decisive, read_record, read_result
from bovw.results.tuning_files import Tuning, read_tuning, write_tuning
from bovw.specs import values_of

_RECORD = "tune.yaml"
_QUICK = {"ridge": RidgeClassifier(penalty=(0.03,))}


class TuningFolder:
    def __init__(self, path: Path, plugins: list[str]) -> None:
        self.path, self._plugins = path, plugins
        self._tuning: Tuning

    @classmethod
    @contextmanager
    def claimed(cls, request: Request, config: Config, listing: Listing) -> Iterator["TuningFolder"]:
        """By default it is named after the settings and the images, so the same command goes on in it."""
        plugins = config.recipe.plugin_versions()
        given = sorted(
            key for key in (*config.asked, *request.given_groups()) if decisive({key.split(".")[0]: 0})
        )
        record = config.plain() | {"limits": values_of(request.search("tune").limits), "given": given}
        name = f"tune_{key_of(decisive(record), stamp_of(listing), plugins)[:8]}"
        with claimed(config.output or Path(OUTPUTS, name).absolute(), record, _RECORD) as path:
            yield cls(path, plugins)

    def resume(self, audit: Audit, split: Split) -> Tuning:
        """Return what has been tried here on these images, to be added to."""
        sides = (
            [(audit.digests[row], audit.items[row].label) for row in getattr(split, side)] for side in SIDES
        )
        inputs = key_of(list(map(sorted, sides)), self._plugins)
        self._tuning = read_tuning(self.path) or Tuning(inputs)
        if self._tuning.inputs != inputs:
            raise InputError(
                f"The output {self.path} holds a search on other images, labels or plug-ins. "
                "Set another output, or delete that folder."
            )
        return self._tuning

    def save_attempts(self) -> None:
        write_tuning(self.path, self._tuning)

    def save_model(self, config: Config, best: Judged, sample: Examples, seen: Seen) -> None:
        """Leave a quick model of the judged images, in case the process is killed. A finished run's stays."""
        if (self.path / "result.json").exists():
            return
        fitted = best.fitted
        assert fitted.chain.weighting is not None
        weighting = replace(fitted.chain.weighting, shares=best.verdict.weights)
        keys = fitted.keys.after_fitting("weighting", array_digests(values_of(weighting)))
        fitted = replace(fitted, chain=replace(fitted.chain, weighting=weighting), keys=keys)
        (trained,) = fit_classifiers(replace(config, classifiers=dict(_QUICK)), fitted, sample).values()
        replace(trained.model, seen=seen).save(self.path / "model.npz")
        write_text(self.path / "best.yaml", _short_text(config))

    def publish(self, config: Config, setup: Setup) -> Run:
        """Make the winner's run. An earlier winner's files stay until the new ones are computed."""
        folder, tuning = self.path, self._tuning
        if self.holds(config):
            self._write_search()
            return Run(folder, read_result(folder))
        audit, split = setup.audit, setup.split
        space = fit_to_budget(config, audit, split, setup.space)
        fitted, trained = fit_models(config, audit, split, space)
        outcomes = score_models(fitted, trained, audit, split)
        if len(split.test) and (number := tuning.attempts.index(tuning.winner)) not in tuning.tests:
            tuning.tests.append(number)
        self._write_search()
        write_text(folder / "best.yaml", _short_text(config))
        for name in ("result.json", "report.html", *(f"confusion_{own}.png" for own in _QUICK)):
            (folder / name).unlink(missing_ok=True)
        write_text(folder / "config.yaml", config_text(config.plain()))
        if len(tuning.tests) > 1:
            note = (
                f"This is winner number {len(tuning.tests)} to be scored on these test images. "
                "Quote the last, and not the highest."
            )
            split = replace(split, notes=(*split.notes, note))
        writer = RunWriter(folder, config, setup.listing, audit, [split], publish=True)
        writer.add(split, fitted, trained, outcomes)
        return writer.write(space)

    def holds(self, config: Config) -> bool:
        """Whether the folder has this winner's finished run already, with whichever classifiers."""
        wanted = ["result.json", "model.npz", *(["report.html"] if config.report else [])]
        if not all((self.path / name).exists() for name in wanted):
            return False
        stored, plain = read_record(self.path)[1], config.plain()
        return all(
            stored.get(key) == plain[key]
            for key in ("dataset", "features", "reduce", "vocabulary", "encoding")
        )

    def _write_search(self) -> None:
        self.save_attempts()
        write_tuning_plot(self.path, self._tuning)


def _short_text(config: Config) -> str:
    return "# The best that bovw tune found. To repeat it: bovw run best.yaml\n" + config_text(
        short_config(config), short=True
    )
