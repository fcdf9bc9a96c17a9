"""Any recipe as a scikit-learn classifier. It trains by the same route as a run."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from bovw.config.compose import Overrides, Request
from bovw.config.settings import Config
from bovw.config.short_forms import spelled_out
from bovw.data.layout import INFERRED, Item, Listing, some
from bovw.data.splitting.splits import make_splits
from bovw.errors import InputError
from bovw.execution.compute import DaskCompute
from bovw.execution.workspace import Workspace
from bovw.experiment.auditing import audit_images
from bovw.experiment.feasibility import fit_to_budget
from bovw.experiment.idle import idle_notes
from bovw.experiment.training import fit_models
from bovw.learning.classifiers.tuning import balanced_accuracy
from bovw.learning.estimators.arguments import Seed, worker_count
from bovw.model.bag_of_words import ImageEstimator, seed_of
from bovw.model.model import UNKNOWN
from bovw.model.seen import Seen
from bovw.model.sources import Images, training_sources
from bovw.results.statistics import best_classifier

# An estimator is given its images, is split by its caller, and writes no folder.
_OF_RUNS = (
    *(f"dataset.{key}" for key in ("path", "name", "archive", *vars(INFERRED))),
    *("evaluation.", "output", "report"),
)
_OF_TUNING = ("evaluation.inner_folds", "evaluation.duplicates", "evaluation.seed")


class Classifier(ClassifierMixin, ImageEstimator):
    """Learn to label images, with any recipe.

    Fitting is what ``bovw run evaluation=none`` does: it fits the vocabulary, tunes each classifier on folds
    that keep duplicates together, and keeps the one with the best balanced accuracy there.

    Parameters
    ----------
    experiment : str, optional
        A recipe, such as ``"fast"``, ``"fisher"`` or ``"accurate"``. By default, histograms of dense SIFT
        and colour.
    overrides : dict or sequence of str, optional
        Settings over the recipe, as for `run`: ``{"vocabulary.size": 64, "classifiers": ["svm"]}``.
    file : path-like, optional
        A YAML file of settings, such as a run's ``config.yaml``. Its data set and protocol play no part.
    random_state : int or RandomState, optional
        By default the config's ``seed``, which is 0.
    n_jobs : int, optional
        Threads; by default one per core. They change no label.

    Attributes
    ----------
    classes_ : (n_classes,) ndarray
        The sorted labels.
    model_ : Model
        The best classifier with its chain. Its classes are the labels as text.
    validation_scores_ : dict
        Each classifier's balanced accuracy on the folds.

    Notes
    -----
    The cache is a temporary one, unless ``cache.dir`` is set. With that, the fits of a grid search share
    their stages.

    Examples
    --------
    >>> import bovw, numpy as np
    >>> images = np.random.default_rng(0).random((16, 64, 64)) / 4
    >>> images[::2, ::8] = images[1::2, :, ::8] = 1  # Rows or columns.
    >>> classifier = bovw.Classifier(overrides={"vocabulary.size": 32}).fit(images[:12], [0, 1] * 6)
    >>> classifier.predict(images[12:])
    array([0, 1, 0, 1])
    >>> classifier.predict_proba(images[12:]).shape
    (4, 2)
    >>> classifier.save("model.npz")
    """

    def __init__(
        self,
        experiment: str | None = None,
        overrides: Overrides | None = None,
        *,
        file: str | os.PathLike[str] | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.experiment = experiment
        self.overrides = overrides
        self.file = file
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on images. One that cannot be read is skipped, with a warning that names it.

        Parameters
        ----------
        X : sequence of path, bytes, ndarray or Pillow image
            The images, of any sizes, or one (n_images, h, w) or (n_images, h, w, c) array.
        y : (n_images,) array-like
            Their labels.
        groups : (n_images,) array-like, optional
            Such as patients. No inner fold divides a group.

        Returns
        -------
        self : Classifier
        """
        config, sources, labels = self._config(), training_sources(X), column_or_1d(y, warn=True)
        check_classification_targets(labels)
        check_consistent_length(sources, labels, groups)
        on_disk = all(isinstance(source, str | os.PathLike) for source in sources)
        if isinstance(config.compute, DaskCompute) and not on_disk:
            raise InputError("Dask workers read the images themselves. Give paths, or set compute=local.")
        named_groups = [None] * len(labels) if groups is None else list(map(str, column_or_1d(groups)))
        with Workspace.open(config.cache, config.compute, temporary=True) as space:
            paths = space.pictures.paths_of(sources)
            items = [
                Item(path, str(path), str(label), None, group)
                for path, label, group in zip(paths, labels, named_groups, strict=True)
            ]
            listing = Listing(Path("X"), tuple(items))
            audit = audit_images(listing, space, config.evaluation.duplicates, config.recipe.sizes)
            (split,) = make_splits(audit, config.evaluation, config.split_seed)
            idle_notes(config, audit, split)
            _, trained = fit_models(config, audit, split, fit_to_budget(config, audit, split, space))
        if audit.skipped:
            named = some(f"{name} ({reason})" for name, reason in audit.skipped)
            warnings.warn(f"Skipped {len(audit.skipped):,} of {len(labels):,} images: {named}.", stacklevel=2)
        self.validation_scores_ = {}
        for name, own in trained.items():
            truth = np.searchsorted(
                own.model.classes, [audit.items[row].label for row in own.validation_rows]
            )
            self.validation_scores_[name] = balanced_accuracy(truth, own.validation_predictions)
        model = trained[best_classifier(self.validation_scores_)].model
        self.model_ = replace(model, seen=Seen.of(audit, split.train, config.evaluation.duplicates))
        self.classes_ = np.array(
            [label for label in np.unique(labels) if str(label) in model.classes], labels.dtype
        )
        return self

    def predict(self, X: Images) -> np.ndarray:
        """Label images.

        Parameters
        ----------
        X : sequence of path, bytes, ndarray or Pillow image
            The images, of any sizes.

        Returns
        -------
        labels : (n_images,) ndarray
            Of `classes_`. An image that gives no descriptor gets ``"unknown"``, or with numbers for labels,
            -1 or else one less than the lowest.
        """
        scores = self._scores(X)
        labels, no_descriptor = self.classes_[scores.argmax(axis=1)], np.isnan(scores[:, 0])
        if not no_descriptor.any():
            return labels
        if self.classes_.dtype.kind in "buif":
            return np.where(no_descriptor, np.int64(min(int(self.classes_[0]), 0) - 1), labels)
        return np.where(no_descriptor, UNKNOWN, labels)

    def predict_proba(self, X: Images) -> np.ndarray:
        """Return calibrated probabilities.

        Parameters
        ----------
        X : sequence of path, bytes, ndarray or Pillow image
            The images, of any sizes.

        Returns
        -------
        probabilities : (n_images, n_classes) ndarray
            In the order of `classes_`. An image that gives no descriptor gets NaN.
        """
        scores = self._scores(X)
        return self.model_.calibrated(scores)

    def decision_function(self, X: Images) -> np.ndarray:
        """Return the classifier's own scores.

        Parameters
        ----------
        X : sequence of path, bytes, ndarray or Pillow image
            The images, of any sizes.

        Returns
        -------
        scores : (n_images, n_classes) or (n_images,) ndarray
            In the order of `classes_`. With two classes, the second's score less the first's.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `load` and the commands read.

        Parameters
        ----------
        path : path-like
            The file, such as ``model.npz``.
        """
        check_is_fitted(self)
        self.model_.save(path)

    def _scores(self, X: Images) -> np.ndarray:
        check_is_fitted(self)
        columns = [self.model_.classes.index(str(label)) for label in self.classes_]
        return self.model_.decision_function(X, worker_count(self.n_jobs))[:, columns]

    def _config(self) -> Config:
        arguments: dict[str, Any] = {
            "experiment": self.experiment,
            "seed": None if self.random_state is None else seed_of(self.random_state),
            "compute.workers": None if self.n_jobs is None else worker_count(self.n_jobs),
        }
        request = Request.read(self.file, self.overrides or {})
        for key in spelled_out(request.typed)[0].given():
            if key.startswith(_OF_RUNS) and key not in _OF_TUNING:
                raise InputError(f"{key} has no effect in a Classifier. Use bovw.run, or leave it out.")
        config = request.choosing(
            {key: own for key, own in arguments.items() if own is not None}
        ).single_config()
        return replace(config, evaluation=replace(config.evaluation, kind="none", splits=None))
