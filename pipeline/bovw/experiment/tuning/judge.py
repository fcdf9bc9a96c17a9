"""How good a candidate is: the cross-validated log loss of kernel ridge on the blend of its blocks.

Kernel matrices add. So a kind of features is encoded once, and weighing it against the others takes no image.
Only training and validation images come here.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bovw.config.settings import Config
from bovw.data.splitting.stratified import ALWAYS_TRAIN, inner_folds
from bovw.encoding.weighting import Weighting, block_groups, block_owners, fit_weighting
from bovw.execution.workspace import Workspace
from bovw.experiment.training import Examples
from bovw.learning.classifiers.kernel_weights import choose_kernel_weights
from bovw.model.fitting import FittedChain, fit_chain, stage_keys
from bovw.model.kernel_weights import MOST_ROWS
from bovw.model.recipe import Recipe

# Of the memory budget, for the kernel matrices of the best candidate and of its rival.
_MEMORY_SHARE = 1 / 4
_MOST_VALIDATION_ROWS = 500
# With fewer of a class's images in the sample, its folds tell little.
_LEAST_PER_CLASS = 6


class Verdict(NamedTuple):
    loss: float
    accuracy: float
    #: Each kind's share of the blend.
    shares: dict[str, float]
    #: Each block's.
    weights: np.ndarray


class Judge:
    def __init__(self, examples: Examples, config: Config, blocks: int, workers: int) -> None:
        """`blocks` is about how many a first candidate has."""
        self._examples, self._seed, self._workers = examples, config.seed, workers
        self._room = config.compute.memory * _MEMORY_SHARE / 2
        places = _sampled(examples, min(MOST_ROWS, math.isqrt(int(self._room / 4 / blocks))))
        #: The examples that candidates are judged on.
        self.sample = examples.some(places)
        #: Those, and one of any class that they lack, so that a model can learn from them.
        self.teaching = examples.some(np.union1d(places, np.unique(examples.labels, return_index=True)[1]))
        self._kernels: dict[str, np.ndarray] = {}

    def holds(self, config: Config) -> bool:
        """Whether a config's kernel matrices fit the memory budget."""
        return 4 * config.recipe.block_count * len(self.sample.rows) ** 2 <= self._room

    def fit(self, config: Config, space: Workspace) -> FittedChain:
        """Return the chain as a run would fit it, but with equal shares."""
        files = self._examples.files[: self._examples.train]
        fitted = fit_chain(config.recipe, files, None, config.seed, space, weighted=False)
        vectors = fitted.over_batches("Counting words", fitted.vectors, files)
        weighting = fit_weighting(config.recipe.encoding, list(fitted.chain.channels.values()), vectors)
        return replace(fitted, chain=replace(fitted.chain, weighting=weighting))

    def __call__(self, fitted: FittedChain, rows: int | None = None, grids: Sequence[int] = ()) -> Verdict:
        """Judge on the first so many `rows` of the sample, and by these `grids` alone. By default by all."""
        chain, sample = fitted.chain, self.sample.some(np.arange(rows or len(self.sample.rows)))
        channels, weighting = list(chain.channels.values()), chain.weighting
        assert weighting is not None
        kernels = [own for name in chain.channels for own in self._blocks(fitted, weighting, name, sample)]
        owners = block_owners(channels)
        grid_of = np.arange(len(owners)) - np.searchsorted(owners, owners)
        used = np.flatnonzero(np.isin(grid_of, grids or grid_of))
        groups = block_groups(channels)[: None if chain.recipe.encoding.blend else 0, used]
        folds = np.where(np.arange(len(sample.rows)) < sample.train, ALWAYS_TRAIN, 0)
        if sample.train == len(sample.rows):
            folds = inner_folds(sample.labels, sample.groups, 3, self._seed)
        blend = choose_kernel_weights(
            [kernels[at] for at in used],
            weighting.shares[used] / weighting.shares[used].sum(),
            groups,
            sample.labels,
            folds,
            self._workers,
        )
        shares = dict.fromkeys(chain.recipe.features, 0.0)
        describers = list(chain.recipe.describers.values())
        for owner, weight in zip(owners[used].tolist(), blend.weights.tolist(), strict=True):
            shares[describers[owner].feature] += weight
        return Verdict(blend.loss, blend.accuracy, shares, blend.weights)

    def has_judged(self, recipe: Recipe, name: str) -> bool:
        """Whether this describer's kernel matrices are at hand."""
        return stage_keys(recipe, self._seed).key("blocks", describer=name) in self._kernels

    def keep_only(self, config: Config | None) -> None:
        """Free the kernel matrices that this config has no use for."""
        wanted = set()
        if config:
            keys = stage_keys(config.recipe, config.seed)
            wanted = {keys.key("blocks", describer=name) for name in config.recipe.describers}
        self._kernels = {key: own for key, own in self._kernels.items() if key in wanted}

    def _blocks(self, fitted: FittedChain, weighting: Weighting, name: str, sample: Examples) -> np.ndarray:
        key, count = (
            stage_keys(fitted.chain.recipe, self._seed).key("blocks", describer=name),
            len(sample.rows),
        )
        if key in self._kernels:
            return np.ascontiguousarray(self._kernels[key][:, :count, :count])
        kernels = fitted.block_kernels(weighting, sample.files, name)
        if count == len(self.sample.rows):
            self._kernels[key] = kernels
        return kernels


def _sampled(examples: Examples, most: int) -> np.ndarray:
    """Return the places of up to `most` examples, which are in a random order.

    The first are taken, as a run's blend takes those too, unless they would hold too few of some classes.
    """
    labels, validation = examples.labels[: examples.train], np.arange(examples.train, len(examples.rows))
    most_validation = min(len(validation), _MOST_VALIDATION_ROWS, most // 2)
    train, sizes = np.arange(min(len(labels), most - most_validation)), np.bincount(labels)
    starved = np.bincount(labels[train], minlength=len(sizes)) < np.minimum(sizes, _LEAST_PER_CLASS)
    if starved.mean() > 0.1:
        # Classes in a random order, as many as can have enough, and then one image of each in turn.
        classes = labels[np.sort(np.unique(labels, return_index=True)[1])][: len(train) // _LEAST_PER_CLASS]
        turns = np.full(len(labels), np.inf)
        for label in classes.tolist():
            turns[labels == label] = np.arange(sizes[label])
        train = np.sort(np.argsort(turns, kind="stable")[: min(len(train), sizes[classes].sum())])
    known = np.isin(examples.labels[validation], labels[train])
    return np.concatenate([train, validation[known][:most_validation]])
