"""The settings of `evaluation=`: how a data set is divided."""

from dataclasses import dataclass
from typing import Annotated

from bovw.constraints import Constrained, OneOf, Within
from bovw.data.families import DUPLICATES
from bovw.errors import InputError, check_range

MAX_SPLITS = 1000

KINDS = ("auto", "given", "holdout", "per_class", "kfold", "none")
# The kinds of protocol that read each setting.
_READERS = {
    "test_fraction": ("holdout",),
    "repeats": ("holdout", "per_class", "kfold"),
    "pool": ("holdout", "per_class", "kfold"),
    "train_per_class": ("per_class",),
    "max_test_per_class": ("per_class",),
    "folds": ("kfold",),
}


@dataclass(frozen=True)
class Protocol(Constrained):
    """How a data set is divided. `auto` takes the given split if there is one, and else a holdout."""

    #: The protocol. `evaluation=KIND` sets it.
    kind: Annotated[str, OneOf(KINDS)] = "auto"
    #: For `holdout`: the share of each class that is tested.
    test_fraction: float = 0.25
    #: For `per_class`: the training images of each class.
    train_per_class: Annotated[int, Within(1)] = 30
    #: For `per_class`: the most test images of a class.
    max_test_per_class: Annotated[int | None, Within(1)] = None
    #: How many times `holdout`, `per_class` or `kfold` is drawn.
    repeats: Annotated[int, Within(1, MAX_SPLITS)] = 1
    #: For `kfold`.
    folds: Annotated[int, Within(2, MAX_SPLITS)] = 5
    #: The folds of the training images on which settings are chosen.
    inner_folds: Annotated[int, Within(2, MAX_SPLITS)] = 3
    #: An earlier run's `splits.json`, to use instead of the protocol.
    splits: str | None = None
    #: Draws the splits and the inner folds. By default it is `seed`, but the trials of a sweep share one.
    seed: Annotated[int | None, Within(0, 2**32 - 1)] = None
    #: What stays on one side: `related` pictures, `exact` duplicates (as in papers), or `keep` none.
    duplicates: Annotated[str, OneOf(DUPLICATES)] = DUPLICATES[0]
    #: Join the parts of a given split before drawing others. If not, its test part is never trained on.
    pool: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.test_fraction < 1:
            raise InputError(f"test_fraction must be above 0 and below 1, not {self.test_fraction}.")
        if self.kind == "kfold":
            check_range("folds × repeats", self.folds * self.repeats, 2, MAX_SPLITS)

    def idle(self, kind: str) -> dict[str, str]:
        """Return each setting that has no effect once the protocol is `kind`, and why."""
        if self.splits is not None:
            return dict.fromkeys(_READERS, "the splits are read from a file. Set evaluation.splits=null")
        reader = "holdout" if kind == "auto" else kind
        return {
            name: f"the protocol is {kind!r}. Set evaluation={' or '.join(readers)}"
            for name, readers in _READERS.items()
            if reader not in readers
        }
