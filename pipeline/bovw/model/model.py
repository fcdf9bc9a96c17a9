"""A trained recogniser. It changes nothing as it predicts, so any number of threads may share it."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from bovw.encoding.weighting import Weighting
from bovw.errors import InputError, check_range
from bovw.imaging.reading.decoding import Picture, Source, UnreadableImage
from bovw.imaging.reading.pixels import MAX_CHANNELS
from bovw.learning.classifiers.calibration import probabilities
from bovw.learning.classifiers.scorer import Scorer
from bovw.learning.linalg.matrices import Matrix
from bovw.model.bands import Bands
from bovw.model.chain import Chain
from bovw.model.explain import Explanation, explain
from bovw.model.seen import Seen
from bovw.model.undescribed import NoDescriptors, undescribed
from bovw.threads import core_count, in_threads

UNKNOWN = "unknown"
_BATCH = 32

Images = Source | Iterable[Source]


@dataclass(frozen=True)
class Model:
    chain: Chain
    #: None if the classifier takes raw vectors.
    weighting: Weighting | None
    scorer: Scorer
    classes: tuple[str, ...]
    #: The classifier's name in the run.
    name: str
    #: What it keeps of its training images. None in a file of bovw 0.2 or earlier.
    seen: Seen | None = None

    def predict(self, images: Images, threshold: float = 0.0) -> np.ndarray:
        """Return one label an image, or "unknown" where the confidence is below `threshold`.

        An image that gives no descriptor is "unknown" at any threshold.
        `images` is a list of paths, file bytes or arrays, or one of these, which counts as a list of one.
        """
        check_range("threshold", threshold, 0, 1)
        scores = self.decision_function(images)
        sure = self.calibrated(scores).max(axis=1) >= threshold
        return np.where(sure, np.array(self.classes, object)[scores.argmax(axis=1)], UNKNOWN)

    def predict_proba(self, images: Images) -> np.ndarray:
        """Return calibrated probabilities, one column for each of `classes`, or NaN with no descriptor."""
        return self.calibrated(self.decision_function(images))

    def decision_function(self, images: Images, workers: int | None = None) -> np.ndarray:
        """Return the classifier's own scores, one column for each of `classes`, or NaN with no descriptor."""
        rows = []
        for outcome in self.outcomes(images, workers):
            if isinstance(outcome, NoDescriptors):
                rows.append(np.full(len(self.classes), np.nan))
            elif isinstance(outcome, UnreadableImage):
                raise outcome
            else:
                rows.append(outcome)
        return np.array(rows).reshape(len(rows), len(self.classes))

    def outcomes(self, images: Images, workers: int | None = None) -> Iterator[np.ndarray | UnreadableImage]:
        """Yield each image's scores, or the error that says why it has none."""
        sources = as_sources(images, self.chain.recipe.bands)
        workers = 1 if len(sources) <= 1 else workers or core_count()
        rest, size = iter(sources), min(_BATCH, -(-len(sources) // workers))
        batches = iter(lambda: list(itertools.islice(rest, size)), [])
        for batch in in_threads(self._outcomes, batches, workers):
            yield from batch

    def explain(self, image: Source, label: str | None = None) -> Explanation:
        """Return a heat map of the evidence for a class, by default the predicted one.

        An image that gives no descriptor has no evidence, and raises `NoDescriptors`.
        """
        if isinstance(outcome := next(self.outcomes([image])), UnreadableImage):
            raise outcome
        return explain(self, image, label)

    def save(self, path: str | PathLike) -> None:
        """Write the file that `bovw.load` reads."""
        from bovw.model.file import save

        save(self, Path(path))

    def read(self, source: Source) -> Picture:
        return self.chain.recipe.read(source)

    def weighted(self, raw: Matrix) -> Matrix:
        return self.weighting(raw) if self.weighting else raw

    def score_vectors(self, raw: Matrix) -> np.ndarray:
        return self.checked(self.scorer(self.weighted(raw)))

    def checked(self, scores: np.ndarray) -> np.ndarray:
        if not np.isfinite(scores).all():
            raise InputError(
                f"The scores of {self.name} overflow: its model is damaged, or a plug-in's values are huge. "
                "Train it again, on descriptors of a size near 1."
            )
        return scores

    def calibrated(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(scores, self.scorer.inverse_temperature)

    def _outcomes(self, sources: list[Source]) -> list[np.ndarray | UnreadableImage]:
        found: dict[int, np.ndarray | UnreadableImage] = {}

        def coded() -> Iterator[list[np.ndarray]]:
            """One at a time, since an image's codes can be far larger than its vector."""
            for index, source in enumerate(sources):
                try:
                    yield self.chain.codes(self.read(source))
                except UnreadableImage as error:
                    found[index] = error

        codes = coded()
        if first := next(codes, None):
            raw = self.chain.vectors(itertools.chain([first], codes))
            readable = [index for index in range(len(sources)) if index not in found]
            for index, scores, empty in zip(readable, self.score_vectors(raw), undescribed(raw), strict=True):
                found[index] = NoDescriptors.of(sources[index]) if empty else scores
        return [found[index] for index in range(len(sources))]


def as_sources(images: Images, bands: Bands) -> list[Source]:
    """A 2-D array is one image. A 3-D one is a stack of grey images, unless its last axis holds channels."""
    if isinstance(images, np.ndarray):
        planes = images.ndim == 3 and (bands.separate or _has_channels_last(*images.shape[1:]))
        one = images.dtype.kind in "buif" and (images.ndim < 3 or planes)
        return [images] if one else list(images)
    if isinstance(images, str | PathLike | bytes | bytearray) or hasattr(images, "getexif"):
        return [images]  # type: ignore[list-item]
    if not isinstance(images, Iterable):
        raise InputError(f"Expected paths, file bytes or arrays, not {type(images).__name__}.")
    return list(images)


def _has_channels_last(width: int, count: int) -> bool:
    return count <= 4 or (count <= MAX_CHANNELS and 4 * count <= width)
