"""A chain with its classifier, and the one route by which images are scored."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from bovw.bundles import save_bundle
from bovw.errors import InputError, check_range
from bovw.imaging.reading.decoding import Source, UnreadableImage
from bovw.learning.classifiers.calibration import probabilities
from bovw.learning.classifiers.scorer import Scorer
from bovw.learning.linalg.matrices import Matrix
from bovw.model import parts
from bovw.model.chain import Chain, Errors
from bovw.model.explain import Explanation, explain
from bovw.model.seen import Seen
from bovw.model.sources import Images, as_sources
from bovw.model.undescribed import NoDescriptors, undescribed

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Model:
    """A trained recogniser, as `load` gives it. Any number of threads may share one.

    An image that cannot be read raises `InputError`.

    Attributes
    ----------
    chain : Chain
        From an image to its vector.
    scorer : Scorer
        From vectors to scores.
    classes : tuple of str
        The names, in the order of the scores.
    name : str
        The classifier's name in its run.
    seen : Seen or None
        What it keeps of its training images, for ``bovw evaluate``. None in a file of format 1.

    Examples
    --------
    >>> import bovw, numpy as np
    >>> images = np.random.default_rng(0).random((12, 64, 64)) / 4
    >>> images[:6, ::8] = images[6:, :, ::8] = 1
    >>> model = bovw.Classifier("fast").fit(images, ["rows"] * 6 + ["columns"] * 6).model_
    >>> model.predict(images[5:7]).tolist()
    ['rows', 'columns']
    >>> model.predict_proba(images[0]).shape
    (1, 2)
    """

    chain: Chain
    scorer: Scorer
    classes: tuple[str, ...]
    name: str
    seen: Seen | None = None

    def predict(self, images: Images, threshold: float = 0.0) -> np.ndarray:
        """Label images.

        Parameters
        ----------
        images : sequence of path, bytes, ndarray or Pillow image
            One image counts as a list of one.
        threshold : float, optional
            Below this confidence the label is ``"unknown"``, as it always is with no descriptor.

        Returns
        -------
        labels : (n_images,) ndarray of str objects
        """
        check_range("threshold", threshold, 0, 1)
        return self.labels_of(self.decision_function(images), threshold)

    def predict_proba(self, images: Images) -> np.ndarray:
        """Return calibrated probabilities.

        Parameters
        ----------
        images : sequence of path, bytes, ndarray or Pillow image
            One image counts as a list of one.

        Returns
        -------
        probabilities : (n_images, n_classes) ndarray
            In the order of `classes`. An image that gives no descriptor gets NaN.
        """
        return self.calibrated(self.decision_function(images))

    def decision_function(self, images: Images, workers: int | None = None) -> np.ndarray:
        """Return the classifier's own scores.

        Parameters
        ----------
        images : sequence of path, bytes, ndarray or Pillow image
            One image counts as a list of one.
        workers : int, optional
            Threads; by default one per core.

        Returns
        -------
        scores : (n_images, n_classes) ndarray
            In the order of `classes`. An image that gives no descriptor gets NaN.
        """
        rows = []
        for outcome in self.outcomes(images, workers):
            if isinstance(outcome, NoDescriptors):
                rows.append(np.full(len(self.classes), np.nan))
            elif isinstance(outcome, UnreadableImage):
                raise outcome
            else:
                rows.append(outcome)
        return np.array(rows).reshape(len(rows), len(self.classes))

    def transform(self, images: Images, *, sparse: bool = False, workers: int | None = None) -> Matrix:
        """Return the vectors that the classifier sees, for a classifier, a search or a plot of your own.

        Parameters
        ----------
        images : sequence of path, bytes, ndarray or Pillow image
            One image counts as a list of one.
        sparse : bool, optional
            Return a SciPy CSR array, which suits histograms.
        workers : int, optional
            Threads; by default one per core.

        Returns
        -------
        vectors : (n_images, n_features) ndarray or csr_array of float32
            Weighted and normalised, but raw for naive Bayes. An image that gives no descriptor gets zeros.
        """
        return self.chain.transform(images, sparse=sparse, workers=workers)

    def outcomes(self, images: Images, workers: int | None = None) -> Iterator[np.ndarray | UnreadableImage]:
        """Score images, and go on past those that cannot be read.

        Parameters
        ----------
        images : sequence of path, bytes, ndarray or Pillow image
            One image counts as a list of one.
        workers : int, optional
            Threads; by default one per core.

        Yields
        ------
        outcome : (n_classes,) ndarray or InputError
            Each image's scores, or the error whose `reason` says why it has none.
        """
        sources = as_sources(images, self.chain.recipe.bands)

        def score(raw: Matrix, errors: Errors) -> list[np.ndarray | UnreadableImage]:
            return [errors.get(index, scores) for index, scores in enumerate(self.score_vectors(raw))]

        outcomes = (own for batch in self.chain.over_batches(score, sources, workers) for own in batch)
        for source, outcome in zip(sources, outcomes, strict=True):
            has_no_descriptor = isinstance(outcome, np.ndarray) and np.isnan(outcome[0])
            yield NoDescriptors.of(source) if has_no_descriptor else outcome

    def explain(self, image: Source, label: str | None = None) -> Explanation:
        """Return a heat map of the evidence for a class.

        Parameters
        ----------
        image : path, bytes, ndarray or Pillow image
            One that gives no descriptor has no evidence, and raises `InputError`.
        label : str, optional
            By default the predicted class.

        Returns
        -------
        Explanation
        """
        if isinstance(outcome := next(self.outcomes([image])), UnreadableImage):
            raise outcome
        return explain(self.chain, self.scorer, self.classes, image, label)

    def save(self, path: str | PathLike) -> None:
        """Write the file that `load` and the commands read.

        Parameters
        ----------
        path : path-like
            The file, such as ``model.npz``.
        """
        header, arrays = self.chain.stored(parts.MODEL)
        arrays |= parts.within("scorer", parts.scorer_arrays(self.scorer))
        if self.seen:
            arrays |= parts.within("seen", self.seen.arrays())
        header |= {"classifier": self.name, "classes": self.classes}
        save_bundle(Path(path).expanduser(), header, arrays)

    def score_vectors(self, raw: Matrix) -> np.ndarray:
        """Raw vectors to scores, in two steps, between which a run keeps kernel values for another C.

        :meta private:
        """
        return self.score_mapped(self.mapped(raw), undescribed(raw))

    def mapped(self, raw: Matrix) -> Matrix:
        """Raw vectors in the feature space of the classifier: with support vectors, their kernel values.

        :meta private:
        """
        return self.scorer.mapped(self.chain.weighted(raw))

    def score_mapped(self, mapped: Matrix, no_descriptor: np.ndarray) -> np.ndarray:
        """The scores of `mapped` vectors, with NaN for those that are marked.

        :meta private:
        """
        scores = self.scorer.weigh(mapped)
        if not np.isfinite(scores).all():
            raise InputError(
                f"The scores of {self.name} overflow: its model is damaged, or a plug-in's values are huge. "
                "Train it again, on descriptors of a size near 1."
            )
        return np.where(no_descriptor[:, None], np.nan, scores)

    def calibrated(self, scores: np.ndarray) -> np.ndarray:
        """Scores to probabilities.

        :meta private:
        """
        return probabilities(scores, self.scorer.inverse_temperature)

    def labels_of(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        """Scores to labels, as `predict` gives them.

        :meta private:
        """
        sure = self.calibrated(scores).max(axis=1) >= threshold
        return np.where(sure, np.array(self.classes, object)[scores.argmax(axis=1)], UNKNOWN)
