"""The record of a search by `bovw tune`: tune.json and leaderboard.csv. docs/formats.md describes them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bovw.errors import InputError
from bovw.files import write_csv, write_text
from bovw.results.stored import read_versioned
from bovw.specs import Spec, label

TUNING_FORMAT = 1
KEPT, NO_GAIN, DROPPED, TOO_COSTLY = "kept", "no gain", "dropped early", "too costly"


@dataclass(frozen=True)
class Attempt:
    #: When it ended, counting the earlier searches in the same folder.
    seconds: float
    change: str
    outcome: str
    #: On validation. None if it was dropped before it was judged in full.
    accuracy: float | None
    loss: float | None
    candidate: Spec

    @property
    def kinds(self) -> list[str]:
        return self.candidate["kinds"]

    def __str__(self) -> str:
        score = "" if self.accuracy is None else f"validation {self.accuracy:.1%}, loss {self.loss:.3f}, "
        return f"{self.seconds:6.1f} s  {self.change}: {score}{self.outcome}"


@dataclass
class Tuning:
    #: A digest of the images, their labels and the split.
    inputs: str
    attempts: list[Attempt] = field(default_factory=list)
    #: The attempts, counted from 0, that have been scored on the test images as winners.
    tests: list[int] = field(default_factory=list)

    @property
    def winner(self) -> Attempt:
        return next(attempt for attempt in reversed(self.attempts) if attempt.outcome == KEPT)


def read_tuning(folder: Path) -> Tuning | None:
    path = folder / "tune.json"
    if not path.exists():
        return None
    stored = read_versioned(path, TUNING_FORMAT, "inputs", "attempts", "tests")
    try:
        return Tuning(stored["inputs"], [Attempt(**own) for own in stored["attempts"]], stored["tests"])
    except TypeError as error:
        raise InputError(f"{path} is damaged. Delete it, and tuning starts again from the cache.") from error


def write_tuning(folder: Path, tuning: Tuning) -> None:
    write_text(folder / "tune.json", json.dumps({"format": TUNING_FORMAT, **asdict(tuning)}, indent=1) + "\n")
    ranked = sorted(tuning.attempts, key=lambda own: (own is not tuning.winner, own.loss is None, own.loss))
    header = ["rank", "seconds", "change", "outcome", "validation_accuracy", "log_loss", *ranked[0].candidate]
    rows = (
        [
            place,
            round(own.seconds, 1),
            own.change,
            own.outcome,
            own.accuracy,
            own.loss,
            *map(label, own.candidate.values()),
        ]
        for place, own in enumerate(ranked, 1)
    )
    write_csv(folder / "leaderboard.csv", header, rows)
