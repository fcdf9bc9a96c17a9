"""Multiple kernel learning: each block's share of the vector, where the training images' labels decide it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bovw.data.splitting.stratified import inner_folds
from bovw.encoding.weighting import Weighting, block_groups
from bovw.learning.classifiers.kernel_weights import choose_kernel_weights
from bovw.learning.kernels.alignment import aligned_weights
from bovw.learning.kernels.gram import gram
from bovw.learning.linalg.matrices import Matrix
from bovw.model.chain import Chain

# Enough rows to weigh a few blocks against each other.
_MOST_ROWS = 1500
_KERNEL_VALUES = 2**25
# Scales the steps by which cross-validation moves the power of the channels' weights from 1, towards 0 or 2.
_POWER_STEP = 0.7


@dataclass(frozen=True)
class KernelWeights:
    chain: Chain
    #: Gives the vectors of the first so many training images, under a weighting.
    rows: Callable[[Weighting, int], Matrix]
    #: Of the training images, which are in a random order: classes, and groups that no fold divides.
    labels: np.ndarray
    groups: np.ndarray
    seed: int
    workers: int

    def by_channel(self, weighting: Weighting) -> np.ndarray:
        """Give each kind of features an equal share, and divide it among the channels by what they tell."""
        chain, owners = self.chain, _owners(self.chain)
        shares, count = channel_shares(chain, weighting), self._fitting(2 * chain.recipe.bands.count)
        rows = self.rows(weighting, count)
        edges = weighting.edges[np.searchsorted(owners, np.arange(len(chain.channels) + 1))]
        features = np.array([describer.feature for describer in chain.recipe.describers.values()])
        weights = np.empty(len(features))
        for feature in chain.recipe.features:
            own = np.flatnonzero(features == feature)
            kernels = np.array([self._kernel(rows[:, edges[at] : edges[at + 1]]) for at in own])
            kernels /= shares[own, None, None]
            aligned = aligned_weights(kernels, self.labels[:count], self.groups[:count])
            # Alignment undervalues a channel that tells hard classes apart. A lower power evens that out.
            weights[own] = self._chosen(kernels, aligned, _POWER_STEP * np.log(aligned)[None])
        return weighting.shares * (weights / shares)[owners] / len(chain.recipe.features)

    def blended(self, weighting: Weighting) -> np.ndarray:
        """Move the shares of the grids and the describers by cross-validation."""
        chain = self.chain
        count = self._fitting(len(weighting.shares) if chain.recipe.bands.separate else 1)
        rows = self.rows(replace(weighting, shares=np.ones(len(weighting.shares))), count)
        kernels = np.array([self._kernel(rows[:, a:b]) for a, b in pairwise(weighting.edges.tolist())])
        return self._chosen(kernels, weighting.shares, block_groups(list(chain.channels.values())))

    def _fitting(self, matrices: int) -> int:
        """The number of images to take where so many kernel matrices are held at once."""
        return min(len(self.labels), _MOST_ROWS, math.isqrt(_KERNEL_VALUES // matrices))

    def _chosen(self, kernels: np.ndarray, shares: np.ndarray, block_sets: np.ndarray) -> np.ndarray:
        """Each row of `block_sets` marks the kernels whose shares move together."""
        labels, groups = self.labels[: kernels.shape[1]], self.groups[: kernels.shape[1]]
        folds = inner_folds(labels, groups, 3, self.seed)
        return choose_kernel_weights(kernels, shares, block_sets, labels, folds, self.workers)

    def _kernel(self, block: Matrix) -> np.ndarray:
        kind = "hellinger" if self.chain.recipe.encoding.block_norm == "l1" else "linear"
        return gram(block, block, kind, workers=self.workers)


def channel_shares(chain: Chain, weighting: Weighting) -> np.ndarray:
    """Return each describer's share of the vector."""
    return np.bincount(_owners(chain), weighting.shares)


def _owners(chain: Chain) -> np.ndarray:
    """The number of each block's describer."""
    blocks = [len(channel.block_lengths()) for channel in chain.channels.values()]
    return np.repeat(np.arange(len(blocks)), blocks)
