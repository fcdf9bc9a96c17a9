"""Scores to a run's figures and tables. docs/formats.md describes the files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from bovw.data.audit import Audit
from bovw.files import write_csv
from bovw.learning.classifiers.calibration import probabilities
from bovw.model.undescribed import undescribed_notes
from bovw.results.statistics import (
    Sample,
    best_classifier,
    calibration_error,
    confusion_matrix,
    independent_groups,
    per_class,
    verdict,
)
from bovw.results.stored import RESULT_FORMAT, read_predictions

_MISTAKES = 24
_TOP = 5
# In place of a class, for an image that gives no descriptor.
_NO_ANSWER = -1


@dataclass(frozen=True)
class Outcome:
    """What one classifier did on one split. Rows index the audit, and predictions `classes`."""

    classes: tuple[str, ...]
    inverse_temperature: float
    facts: dict[str, Any]
    validation_rows: np.ndarray
    validation_predictions: np.ndarray
    test_rows: np.ndarray
    #: NaN for an image that gives no descriptor.
    test_scores: np.ndarray
    #: To tune, train and score, when that was first done.
    seconds: float

    @property
    def test_predictions(self) -> np.ndarray:
        return np.where(np.isnan(self.test_scores[:, 0]), _NO_ANSWER, self.test_scores.argmax(axis=1))

    @property
    def test_confidences(self) -> np.ndarray:
        return np.nan_to_num(probabilities(self.test_scores, self.inverse_temperature).max(axis=1))


@dataclass(frozen=True)
class Predictions:
    """Every classifier's answers for the same images. Classes are numbered as in `classes`."""

    classes: list[str]
    names: list[str]
    sample: Sample
    answers: dict[str, np.ndarray]

    def right(self, classifier: str) -> np.ndarray:
        return self.answers[classifier] == self.sample.labels

    def write(self, path: Path) -> None:
        """Write a row for each prediction. The last column is its split, if there are several."""
        header, rows = ["path", "label", *self.answers, "split"], self._rows(*self.answers)
        width = len(header) if self.sample.splits.any() else len(header) - 1
        write_csv(path, header[:width], ((*row[1:], row[0])[:width] for row in rows))

    def stand_in(self, path: Path) -> bool:
        """Say whether the file that `write` wrote holds these very answers."""
        return all(
            sorted(read_predictions(path, name))
            == sorted((str(row[0]), *row[1:]) for row in self._rows(name))
            for name in self.answers
        )

    def _rows(self, *classifiers: str) -> list[tuple[Any, ...]]:
        """The split, path, label and answers of each prediction."""
        named = np.array([*self.classes, ""], object)
        columns = [
            named[numbers] for numbers in (self.sample.labels, *(self.answers[name] for name in classifiers))
        ]
        return sorted(zip(self.sample.splits.tolist(), self.names, *columns, strict=True))


class Results:
    """Gathers the outcomes of each split, given as one mapping from classifier names."""

    def __init__(self, audit: Audit, splits: Sequence[Mapping[str, Outcome]]) -> None:
        self.audit, self.splits = audit, splits
        known = {name for outcomes in splits for outcome in outcomes.values() for name in outcome.classes}
        self.classes = sorted(known | {item.label for item in audit.items})
        self._numbers = {name: number for number, name in enumerate(self.classes)}
        self.validation = self._predictions("validation_rows", "validation_predictions")
        self.test = self._predictions("test_rows", "test_predictions")

    def summary(self) -> dict[str, Any]:
        figures = {name: self._figures(name) for name in self.splits[0]}
        return {
            "format": RESULT_FORMAT,
            "best": best_classifier({name: own["validation_accuracy"] for name, own in figures.items()}),
            "classifiers": figures,
            "nested": self._nested(figures),
            "comparisons": [self._comparison(*pair) for pair in combinations(figures, 2) if self.test.names],
            "classes": self.classes,
        }

    def baseline(self, training_labels: Sequence[Sequence[str]]) -> dict[str, Any] | None:
        """What always answering the largest training class scores."""
        if not self.test.names:
            return None
        answers = [max(sorted(counts), key=counts.__getitem__) for counts in map(Counter, training_labels)]
        sample = self.test.sample
        right = np.array([self._numbers[answer] for answer in answers])[sample.splits] == sample.labels
        return {"label": answers[0], **_accuracies(sample, right)}

    def _nested(self, figures: Mapping[str, Any]) -> dict[str, Any] | None:
        """Each split tests the classifier that its own validation chose.

        `best` is chosen over all splits, and one split's test images are another's validation images.
        """
        if len(self.splits) == 1 or not self.test.names:
            return None
        chosen = [
            best_classifier(
                {name: own["splits"][split]["validation_accuracy"] for name, own in figures.items()}
            )
            for split in range(len(self.splits))
        ]
        sample, right = self.test.sample, {name: self.test.right(name) for name in figures}
        own = [right[name][sample.splits == split] for split, name in enumerate(chosen)]
        return {"classifiers": chosen, **sample.metrics(np.concatenate(own))}

    def notes(self) -> list[str]:
        """What stands beside the metrics."""
        answers = next(iter(self.test.answers.values()))
        notes = undescribed_notes([self.test.names[row] for row in np.flatnonzero(answers == _NO_ANSWER)])
        if self.test.names and (count := self.test.sample.too_few_groups):
            notes.append(
                f"The test images amount to {independent_groups(count)}: too few groups for a sure interval "
                "or verdict. Test on more groups; more images of the same ones will not help."
            )
        for name in self.splits[0]:
            if any(split[name].facts.get("converged") is False for split in self.splits):
                notes.append(
                    f"{name} stopped before it converged. "
                    "Stronger regularisation, such as a smaller C, would help it."
                )
        return notes

    def _predictions(self, rows_field: str, answers_field: str) -> Predictions:
        by_split = [getattr(next(iter(outcomes.values())), rows_field) for outcomes in self.splits]
        rows = np.concatenate(by_split)
        items = [self.audit.items[row] for row in rows.tolist()]
        sample = Sample(
            np.array([self._numbers[item.label] for item in items], np.intp),
            self.audit.groups[rows],
            np.repeat(np.arange(len(by_split)), list(map(len, by_split))),
        )
        answers = {
            name: np.concatenate(
                [self._renumbered(split[name])[getattr(split[name], answers_field)] for split in self.splits]
            )
            for name in self.splits[0]
        }
        return Predictions(self.classes, [item.name for item in items], sample, answers)

    def _renumbered(self, outcome: Outcome) -> np.ndarray:
        return np.array([*(self._numbers[name] for name in outcome.classes), _NO_ANSWER])

    def _figures(self, name: str) -> dict[str, Any]:
        outcomes = [split[name] for split in self.splits]
        by_split: list[dict[str, Any]] = [
            self._split_figures(name, index) | {"fit": outcome.facts}
            for index, outcome in enumerate(outcomes)
        ]
        figures: dict[str, Any] = {
            "seconds": sum(outcome.seconds for outcome in outcomes),
            "spread": {},
            "intervals": {},
        }
        for key in ("accuracy", "mean_class_accuracy", "validation_accuracy"):
            values = [split[key] for split in by_split if split[key] is not None]
            figures[key] = float(np.mean(values)) if values else None
            figures["spread"][key] = float(np.std(values, ddof=1)) if len(values) > 1 else None
        if self.validation.names:
            figures["intervals"]["validation_accuracy"] = self.validation.sample.interval(
                self.validation.right(name), True
            )
        if self.test.names:
            for key, by_class in (("accuracy", False), ("mean_class_accuracy", True)):
                figures["intervals"][key] = self.test.sample.interval(self.test.right(name), by_class)
            figures |= self._test_details(name, outcomes)
        return figures | {"splits": by_split}

    def _split_figures(self, name: str, split: int) -> dict[str, Any]:
        def on(predictions: Predictions) -> dict[str, float]:
            own, sample = predictions.sample.splits == split, predictions.sample
            part = Sample(sample.labels[own], sample.groups[own], sample.splits[own])
            return _accuracies(part, predictions.right(name)[own]) if own.any() else {}

        test = on(self.test)
        return {
            "accuracy": test.get("accuracy"),
            "mean_class_accuracy": test.get("mean_class_accuracy"),
            "validation_accuracy": on(self.validation).get("mean_class_accuracy"),
        }

    def _test_details(self, name: str, outcomes: Sequence[Outcome]) -> dict[str, Any]:
        test, right = self.test, self.test.right(name)
        labels, answers = test.sample.labels, test.answers[name]
        confidences = np.concatenate([outcome.test_confidences for outcome in outcomes])
        top = [
            self._renumbered(outcome)[np.argsort(-outcome.test_scores, kind="stable")[:, :_TOP]]
            for outcome in outcomes
        ]
        in_top = [
            (own == labels[test.sample.splits == split, None]).any(axis=1) for split, own in enumerate(top)
        ]
        answered = answers != _NO_ANSWER
        confusion = confusion_matrix(labels[answered], answers[answered], len(self.classes))
        mistakes: dict[str, dict[str, Any]] = {}
        for row in sorted(np.flatnonzero(answered & ~right).tolist(), key=lambda row: -confidences[row]):
            if len(mistakes) < _MISTAKES:
                said = {"label": self.classes[labels[row]], "predicted": self.classes[answers[row]]}
                mistakes.setdefault(
                    test.names[row], {"path": test.names[row], **said, "confidence": float(confidences[row])}
                )
        return {
            "top5_accuracy": test.sample.mean(np.concatenate(in_top) & answered, by_class=False),
            "calibration_error": calibration_error(confidences, right),
            "per_class": per_class(confusion, np.bincount(labels, minlength=len(self.classes))),
            "confusion": confusion.tolist(),
            "mistakes": list(mistakes.values()),
        }

    def _comparison(self, first: str, second: str) -> dict[str, Any]:
        sample, one, other = self.test.sample, self.test.right(first), self.test.right(second)
        difference, p_value = sample.mean(one, True) - sample.mean(other, True), sample.p_value(one, other)
        figures = {"first": first, "second": second, "difference": difference, "p_value": p_value}
        return figures | {"verdict": verdict(first, second, difference, p_value, sample.too_few_groups)}


def _accuracies(sample: Sample, right: np.ndarray) -> dict[str, float]:
    return {
        "accuracy": sample.mean(right, by_class=False),
        "mean_class_accuracy": sample.mean(right, by_class=True),
    }
