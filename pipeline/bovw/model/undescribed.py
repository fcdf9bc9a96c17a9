"""Images in which the features find nothing. A classifier would give them all one class, by its bias."""

from collections.abc import Sequence

import numpy as np

from bovw.data.layout import some
from bovw.imaging.reading.decoding import Source, UnreadableImage, name_of
from bovw.learning.linalg.matrices import Matrix

_CAUSE = "too small, too thin or too plain for the model's features"
_NAMED = 10


class NoDescriptors(UnreadableImage):
    @classmethod
    def of(cls, source: Source) -> "NoDescriptors":
        return cls(name_of(source), f"it gives no descriptor, being {_CAUSE}")

    def __str__(self) -> str:
        return f"Cannot label {self.args[0]}: {self.reason}."


def undescribed(raw: Matrix) -> np.ndarray:
    """Mark the raw vectors to which no kind of features added anything."""
    counts = np.count_nonzero(raw, axis=1) if isinstance(raw, np.ndarray) else np.diff(raw.indptr)
    return counts == 0


def undescribed_notes(names: Sequence[str]) -> list[str]:
    """Return what a result says of these test images: one sentence, or none if there are none."""
    distinct = sorted(set(names))
    if not distinct:
        return []
    subject = "1 test image gives" if len(distinct) == 1 else f"{len(distinct):,} test images give"
    named = some(distinct, _NAMED)
    return [f"{subject} no descriptor, being {_CAUSE}. With no answer, each counts as an error: {named}."]
