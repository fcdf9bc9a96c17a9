"""k-means: start from k rows, assign each row to its nearest centre, move each centre to its rows' mean.

Threads only share out the search, whose answer for a row is the same wherever it runs, and the sums are
taken in row order. So the result is the same for any number of workers.

Lloyd, "Least squares quantization in PCM", IEEE Transactions on Information Theory, 1982.
Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding", SODA, 2007.
Sculley, "Web-scale k-means clustering", WWW, 2010.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from bovw.constraints import OneOf, Within
from bovw.errors import InputError
from bovw.jit import kernel
from bovw.learning.clustering.centres import Centres, squared_distance
from bovw.learning.inputs import floats
from bovw.threads import blocks

STARTS = ("k-means++", "random")
ALGORITHMS = ("auto", "lloyd", "minibatch")
MAX_ITERATIONS = 300

# Below this many multiplications per pass, Lloyd's iterations converge within about a second.
_SMALL_PASS = 2e8
# k-means++ reads all its rows once for each centre, so it draws from a subset that stays in the CPU's cache.
_SEEDING_ROWS_PER_CENTRE = 8
_SEEDING_ROWS = (4096, 32768)
_BATCH_ROWS_PER_CENTRE = 8
# The weight that a centre's past keeps from one mini-batch to the next. Low at first, so that centres move
# freely; then rising, so that they settle on the mean of many batches.
_MEMORY = (0.7, 1.0)
# A centre fitted to a few rows lies far from all others, and starves. Early on, those with under this part
# of the mean weight are moved, every few batches, to split a crowded cluster.
_STARVED, _SPLIT_EVERY, _SPLIT_UNTIL = 0.15, 4, 0.6
# Passes beyond this many rows per centre gain next to nothing.
_MOST_ROWS_PER_CENTRE, _FEWEST_ROWS = 256, 16_384


@dataclass(frozen=True)
class KMeansSettings:
    """The constraints bind `vocabulary=kmeans`. The estimator checks its own, under scikit-learn's names."""

    #: `k-means++` or `random`.
    start: Annotated[str, OneOf(STARTS)] = "k-means++"
    #: `minibatch`, `lloyd` or `auto`.
    algorithm: Annotated[str, OneOf(ALGORITHMS)] = "auto"
    #: For mini-batches.
    passes: Annotated[int, Within(1, 10_000)] = 3
    #: For Lloyd's algorithm.
    max_iterations: Annotated[int, Within(1)] = MAX_ITERATIONS


@dataclass(frozen=True)
class Clustering:
    centres: Centres
    iterations: int
    converged: bool


def kmeans(
    rows: np.ndarray, k: int, settings: KMeansSettings, rng: np.random.Generator, workers: int
) -> Clustering:
    """Cluster rows by Lloyd's iterations until no row changes its centre, or by passes of mini-batches."""
    rows = floats(rows)
    means = _first_means(rows, k, settings.start, rng)
    if settings.algorithm == "lloyd" or (settings.algorithm == "auto" and rows.size * k <= _SMALL_PASS):
        return lloyd(rows, means, settings.max_iterations, workers)
    return _minibatch(rows, means, settings.passes, rng, workers)


def lloyd(rows: np.ndarray, means: np.ndarray, max_iterations: int, workers: int) -> Clustering:
    previous = None
    for iteration in range(max_iterations):
        words = Centres(means).nearest(rows, workers)
        if previous is not None and np.array_equal(words, previous):
            return Clustering(Centres(means), iteration + 1, converged=True)
        sums, counts = np.zeros(means.shape), np.zeros(len(means))
        _add_rows(rows, words, sums, counts)
        means, previous = _moved(means, sums, counts), words
        _reseed(means, np.flatnonzero(counts == 0), rows, words)
    return Clustering(Centres(means), max_iterations, converged=False)


def _minibatch(
    rows: np.ndarray, means: np.ndarray, passes: int, rng: np.random.Generator, workers: int
) -> Clustering:
    """Move the centres after each batch, to a mean of their rows in which older batches count less."""
    used = min(len(rows), max(_FEWEST_ROWS, _MOST_ROWS_PER_CENTRE * len(means)))
    batch_count = max(1, used // max(1024, _BATCH_ROWS_PER_CENTRE * len(means)))
    steps = enumerate(np.linspace(*_MEMORY, passes * batch_count), start=1)
    sums, counts = np.zeros(means.shape), np.zeros(len(means))
    for _ in range(passes):
        unused = np.ones(len(means), bool)
        for chosen in np.array_split(rng.permutation(len(rows))[:used], batch_count):
            batch, (step, memory) = rows.take(chosen, axis=0), next(steps)
            words = Centres(means).nearest(batch, workers)
            sums *= memory
            counts *= memory
            _add_rows(batch, words, sums, counts)
            means, unused[words] = _moved(means, sums, counts), False
            if step % _SPLIT_EVERY == 0 and step < _SPLIT_UNTIL * passes * batch_count:
                unused[_split_crowded(means, sums, counts, batch, words, rng)] = False
        sums[unused], counts[unused] = 0, 0
        _reseed(means, np.flatnonzero(unused), batch, words)
    return Clustering(Centres(means), passes, converged=False)


def _split_crowded(
    means: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    words: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Put each starved centre beside one whose rows have much error, with half its weight. Return the moved.

    A small cluster stays if it is so far from the others that losing it would cost more than a split gains.
    """
    weak = counts < _STARVED * counts.mean()
    starved, others = np.flatnonzero(weak), Centres(means[~weak])
    errors = squared_errors(rows, means, words)
    loads = np.bincount(words, errors, len(means))
    gaps = squared_errors(means[starved], others.means, others.nearest(means[starved]))
    starved = starved[gaps * np.maximum(counts[starved] / counts.sum() * len(rows), 1) < loads.max() / 4]
    if len(starved):
        odds = errors * loads[words]
        drawn = rng.choice(len(rows), len(starved), p=odds / odds.sum())
        crowded = words[drawn]
        means[starved] = means[crowded] + 0.15 * (rows[drawn] - means[crowded])
        sums[crowded], counts[crowded] = sums[crowded] / 2, counts[crowded] / 2
        sums[starved], counts[starved] = means[starved] * counts[crowded, None], counts[crowded]
    return starved


def _moved(means: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    occupied = counts[:, None] > 1e-100
    return np.divide(sums, counts[:, None], out=means.copy(), where=occupied, casting="same_kind")


def _reseed(means: np.ndarray, empty: np.ndarray, rows: np.ndarray, words: np.ndarray) -> None:
    """Start each centre that has no rows again, on one of the rows that are furthest from theirs."""
    if len(empty):
        worst = np.argsort(-squared_errors(rows, means, words), kind="stable")
        fresh = _distinct(rows, worst, len(empty))
        means[empty[: len(fresh)]] = rows[fresh]


def _first_means(rows: np.ndarray, k: int, start: str, rng: np.random.Generator) -> np.ndarray:
    seeding_rows = max(2 * k, int(np.clip(_SEEDING_ROWS_PER_CENTRE * k, *_SEEDING_ROWS)))
    pool = rows[_distinct(rows, rng.permutation(len(rows)), k if start == "random" else seeding_rows)]
    if len(pool) < k:
        raise InputError(f"Cannot make {k} clusters from {len(pool)} distinct rows (n_samples={len(rows)}).")
    return pool if start == "random" else pool[_kmeans_plus_plus(pool, rng.random(k))]


def _distinct(rows: np.ndarray, order: np.ndarray, wanted: int) -> np.ndarray:
    """Return the first `wanted` indices in `order` whose rows differ from all earlier ones."""
    first: dict[bytes, int] = {}
    for block in blocks(len(order), wanted):
        # Adding zero turns −0 into 0.
        for index, row in zip(order[block].tolist(), rows[order[block]] + 0, strict=True):
            first.setdefault(row.tobytes(), index)
        if len(first) >= wanted:
            break
    return np.fromiter(first.values(), np.intp)[:wanted]


@kernel
def _kmeans_plus_plus(rows: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Draw each next row with a probability in proportion to its squared distance from those drawn."""
    chosen = np.empty(len(draws), np.intp)
    gaps = np.full(len(rows), np.inf, np.float32)
    pick = int(draws[0] * len(rows))
    for step in range(len(draws)):
        chosen[step] = pick
        total = 0.0
        for i in range(len(rows)):
            gaps[i] = min(gaps[i], squared_distance(rows[i], rows[pick]))
            total += gaps[i]
        left = draws[(step + 1) % len(draws)] * total
        for i in range(len(rows)):
            if gaps[i] > 0:
                pick = i
                left -= gaps[i]
                if left < 0:
                    break
    return chosen


@kernel
def squared_errors(rows: np.ndarray, means: np.ndarray, words: np.ndarray) -> np.ndarray:
    errors = np.empty(len(rows))
    for i in range(len(rows)):
        errors[i] = squared_distance(rows[i], means[words[i]])
    return errors


@kernel
def _add_rows(rows: np.ndarray, words: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(rows)):
        row, total = rows[i], sums[words[i]]
        counts[words[i]] += 1
        for j in range(len(row)):
            total[j] += row[j]
