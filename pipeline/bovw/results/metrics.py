"""Scores to a run's metrics and tables. docs/formats.md describes the files."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from bovw.data.audit import Audit
from bovw.data.layout import counted
from bovw.files import write_csv
from bovw.learning.classifiers.calibration import probabilities
from bovw.model.undescribed import undescribed_notes
from bovw.results import statistics
from bovw.results.statistics import Sample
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
    def validation(self) -> tuple[np.ndarray, np.ndarray]:
        return self.validation_rows, self.validation_predictions

    @property
    def test(self) -> tuple[np.ndarray, np.ndarray]:
        answers = np.where(np.isnan(self.test_scores[:, 0]), _NO_ANSWER, self.test_scores.argmax(axis=1))
        return self.test_rows, answers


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
        header = ["path", "label", *self.answers]
        if self.sample.splits.any():
            header.append("split")
        write_csv(
            path, header, ((*cells, split)[: len(header)] for split, *cells in self._rows(*self.answers))
        )

    def stand_in(self, path: Path) -> bool:
        """Say whether the file that `write` wrote holds these very answers."""
        return all(sorted(read_predictions(path, name)) == sorted(self._rows(name)) for name in self.answers)

    def _rows(self, *classifiers: str) -> list[tuple[str, ...]]:
        """The split, path, label and answers of each prediction."""
        named = np.array([*self.classes, ""], object)
        columns = named[[self.sample.labels, *(self.answers[name] for name in classifiers)]]
        rows = sorted(zip(self.sample.splits.tolist(), self.names, *columns, strict=True))
        return [(str(split), *cells) for split, *cells in rows]


class Results:
    """Gathers the outcomes of each split, given as one mapping from classifier names."""

    def __init__(self, audit: Audit, splits: Sequence[Mapping[str, Outcome]]) -> None:
        self.audit, self.splits = audit, splits
        known = {name for outcomes in splits for outcome in outcomes.values() for name in outcome.classes}
        self.classes = sorted(known | {item.label for item in audit.items})
        self._numbers = {name: number for number, name in enumerate(self.classes)}
        self.validation = self._predictions(lambda outcome: outcome.validation)
        self.test = self._predictions(lambda outcome: outcome.test)

    def summary(self) -> dict[str, Any]:
        metrics = {name: self._metrics(name) for name in self.splits[0]}
        validation = {name: own["validation_accuracy"] for name, own in metrics.items()}
        return {
            "format": RESULT_FORMAT,
            "best": statistics.best_classifier(validation),
            "classifiers": metrics,
            "nested": self._nested(metrics) if len(self.splits) > 1 and self.test.names else None,
            "comparisons": [self._comparison(*pair) for pair in combinations(metrics, 2) if self.test.names],
            "classes": self.classes,
        }

    def baseline(self, training_labels: Sequence[Sequence[str]]) -> dict[str, Any] | None:
        """What always answering the largest training class scores."""
        if not self.test.names:
            return None
        answers = [max(sorted(counts), key=counts.__getitem__) for counts in map(Counter, training_labels)]
        sample = self.test.sample
        right = np.array([self._numbers[answer] for answer in answers])[sample.splits] == sample.labels
        plain, balanced = sample.mean(right, by_class=False), sample.mean(right, by_class=True)
        return {"label": answers[0], "accuracy": plain, "mean_class_accuracy": balanced}

    def notes(self) -> list[str]:
        """What stands beside the metrics."""
        answers = next(iter(self.test.answers.values()))
        notes = undescribed_notes([self.test.names[row] for row in np.flatnonzero(answers == _NO_ANSWER)])
        if self.test.names and (count := self.test.sample.too_few_groups):
            notes.append(
                f"The test images amount to {counted(count, 'independent group')}: too few groups for a sure "
                "interval or verdict. Test on more groups; more images of the same ones will not help."
            )
        for name in self.splits[0]:
            if any(split[name].facts.get("converged") is False for split in self.splits):
                notes.append(
                    f"{name} stopped before it converged. "
                    "Stronger regularisation, such as a smaller C, would help it."
                )
        return notes

    def _predictions(self, side: Callable[[Outcome], tuple[np.ndarray, np.ndarray]]) -> Predictions:
        """`side` gives the rows and the answers of an outcome's validation or test images."""
        by_split = [side(next(iter(outcomes.values())))[0] for outcomes in self.splits]
        rows = np.concatenate(by_split)
        items = [self.audit.items[row] for row in rows.tolist()]
        labels = np.array([self._numbers[item.label] for item in items], np.intp)
        splits = np.repeat(np.arange(len(by_split)), list(map(len, by_split)))
        answers = {name: self._joined(name, lambda outcome: side(outcome)[1]) for name in self.splits[0]}
        sample = Sample(labels, self.audit.groups[rows], splits)
        return Predictions(self.classes, [item.name for item in items], sample, answers)

    def _joined(self, name: str, answers: Callable[[Outcome], np.ndarray]) -> np.ndarray:
        """Join a classifier's answers over the splits, numbered as in `classes`: a split may lack a class."""
        parts = []
        for outcomes in self.splits:
            numbers = np.array([*(self._numbers[label] for label in outcomes[name].classes), _NO_ANSWER])
            parts.append(numbers[answers(outcomes[name])])
        return np.concatenate(parts)

    def _metrics(self, name: str) -> dict[str, Any]:
        outcomes = [split[name] for split in self.splits]
        metrics: dict[str, Any] = {
            "seconds": sum(own.seconds for own in outcomes),
            "spread": {},
            "intervals": {},
        }
        by_split = {}
        for key, predictions, by_class in (
            ("accuracy", self.test, False),
            ("mean_class_accuracy", self.test, True),
            ("validation_accuracy", self.validation, True),
        ):
            by_split[key] = predictions.sample.by_split(predictions.right(name), by_class)
            values = list(by_split[key].values())
            metrics[key] = float(np.mean(values)) if values else None
            metrics["spread"][key] = statistics.spread(values)
            if values:
                metrics["intervals"][key] = predictions.sample.interval(predictions.right(name), by_class)
        if self.test.names:
            metrics |= self._test_details(name, outcomes)
        metrics["splits"] = [
            {key: values.get(split) for key, values in by_split.items()} | {"fit": outcome.facts}
            for split, outcome in enumerate(outcomes)
        ]
        return metrics

    def _test_details(self, name: str, outcomes: Sequence[Outcome]) -> dict[str, Any]:
        labels, answers, right = self.test.sample.labels, self.test.answers[name], self.test.right(name)
        answered = answers != _NO_ANSWER
        chances = (probabilities(own.test_scores, own.inverse_temperature) for own in outcomes)
        confidences = np.nan_to_num(np.concatenate([own.max(axis=1) for own in chances]))
        in_top = (self._joined(name, _top_classes) == labels[:, None]).any(axis=1)
        confusion = statistics.confusion_matrix(labels[answered], answers[answered], len(self.classes))
        mistakes: dict[str, dict[str, Any]] = {}
        for row in sorted(np.flatnonzero(answered & ~right).tolist(), key=lambda row: -confidences[row]):
            path, label, answer = self.test.names[row], self.classes[labels[row]], self.classes[answers[row]]
            mistake = {
                "path": path,
                "label": label,
                "predicted": answer,
                "confidence": float(confidences[row]),
            }
            mistakes.setdefault(path, mistake)
        return {
            "top5_accuracy": self.test.sample.mean(in_top & answered, by_class=False),
            "calibration_error": statistics.calibration_error(confidences, right),
            "per_class": statistics.per_class(confusion, np.bincount(labels, minlength=len(self.classes))),
            "confusion": confusion.tolist(),
            "mistakes": list(mistakes.values())[:_MISTAKES],
        }

    def _nested(self, metrics: Mapping[str, Any]) -> dict[str, Any]:
        """Nested cross-validation: each split tests the classifier that its own validation chose.

        `best` is chosen over all splits, and one split's test images are another's validation images.
        """
        chosen = statistics.best_by_split({name: own["splits"] for name, own in metrics.items()})
        sample = self.test.sample
        right = [self.test.right(name)[sample.splits == split] for split, name in enumerate(chosen)]
        return {"classifiers": chosen, **sample.metrics(np.concatenate(right))}

    def _comparison(self, first: str, second: str) -> dict[str, Any]:
        sample, one, other = self.test.sample, self.test.right(first), self.test.right(second)
        gap, p_value = sample.mean(one, True) - sample.mean(other, True), sample.p_value(one, other)
        verdict = statistics.verdict(first, second, gap, p_value, sample.too_few_groups)
        return {"first": first, "second": second, "difference": gap, "p_value": p_value, "verdict": verdict}


def _top_classes(outcome: Outcome) -> np.ndarray:
    """Each test image's best classes. Where there are too few, `_NO_ANSWER` fills the row."""
    top = np.argsort(-outcome.test_scores, kind="stable")[:, :_TOP]
    return np.pad(top, ((0, 0), (0, _TOP - top.shape[1])), constant_values=_NO_ANSWER)
