"""Multiple kernel learning: each block's share of the vector, where the training images' labels decide it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bovw.data.splitting.stratified import inner_folds
from bovw.encoding.weighting import Weighting, block_groups, block_owners
from bovw.learning.classifiers.kernel_weights import choose_kernel_weights
from bovw.learning.kernels.alignment import aligned_weights
from bovw.model.chain import Chain

#: Enough rows to weigh a few blocks against each other.
MOST_ROWS = 1500
_KERNEL_VALUES = 40 * MOST_ROWS**2
# Scales the steps by which cross-validation moves the power of the channels' weights from 1, towards 0 or 2.
_POWER_STEP = 0.7


@dataclass(frozen=True)
class KernelWeights:
    chain: Chain
    #: Gives the kernel matrices of a describer's blocks, for the first `rows_to_blend` training images.
    kernels: Callable[[str], np.ndarray]
    #: Of those images: classes, and groups that no fold divides.
    labels: np.ndarray
    groups: np.ndarray
    seed: int
    workers: int

    def by_channel(self, weighting: Weighting) -> np.ndarray:
        """Give each kind of features an equal share, and divide it among the channels by what they tell."""
        chain, owners = self.chain, block_owners(list(self.chain.channels.values()))
        within = weighting.shares / channel_shares(chain, weighting)[owners]
        names = list(chain.channels)
        features = np.array([describer.feature for describer in chain.recipe.describers.values()])
        weights = np.empty(len(features))
        for feature in chain.recipe.features:
            own = np.flatnonzero(features == feature)
            kernels = np.array(
                [
                    np.tensordot(within[owners == at].astype(np.float32), self.kernels(names[at]), 1)
                    for at in own
                ]
            )
            aligned = aligned_weights(kernels, self.labels, self.groups)
            # Alignment undervalues a channel that tells hard classes apart. A lower power evens that out.
            weights[own] = self._chosen(list(kernels), aligned, _POWER_STEP * np.log(aligned)[None])
        return within * weights[owners] / len(chain.recipe.features)

    def blended(self, weighting: Weighting) -> np.ndarray:
        """Move the shares of the grids and the describers by cross-validation."""
        kernels = [kernel for name in self.chain.channels for kernel in self.kernels(name)]
        return self._chosen(kernels, weighting.shares, block_groups(list(self.chain.channels.values())))

    def _chosen(self, kernels: list[np.ndarray], shares: np.ndarray, block_sets: np.ndarray) -> np.ndarray:
        """Each row of `block_sets` marks the kernels whose shares move together."""
        if len(kernels) == 1:
            return shares
        folds = inner_folds(self.labels, self.groups, 3, self.seed)
        return choose_kernel_weights(kernels, shares, block_sets, self.labels, folds, self.workers).weights


def rows_to_blend(blocks: int) -> int:
    """The most images to take, as every block's kernel matrix is held at once."""
    return min(MOST_ROWS, math.isqrt(_KERNEL_VALUES // blocks))


def channel_shares(chain: Chain, weighting: Weighting) -> np.ndarray:
    """Return each describer's share of the vector."""
    return np.bincount(block_owners(list(chain.channels.values())), weighting.shares)
