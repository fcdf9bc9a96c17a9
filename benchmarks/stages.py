"""Each heavy stage beside its fastest peer, with its share of the sgemm rate where that bounds it."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import cv2
import faiss
import numpy as np
from scipy.sparse import csr_array
from skimage.feature import fisher_vector
from sklearn import cluster, decomposition, mixture
from sklearn.metrics import pairwise
from threadpoolctl import threadpool_limits

import bovw
from benchmarks import vlfeat
from benchmarks.timing import Comparison, fastest
from benchmarks.toolbox import sample_images
from bovw.encoding.encoder import Encoder
from bovw.encoding.fisher import Fisher
from bovw.encoding.histogram import Histogram
from bovw.encoding.soft import SoftHistogram
from bovw.encoding.vlad import Vlad
from bovw.encoding.vocabulary import Codebook
from bovw.learning.clustering.centres import Centres
from bovw.learning.clustering.em import em_step
from bovw.learning.clustering.kmeans import lloyd, squared_errors
from bovw.learning.clustering.mixture import Mixture
from bovw.learning.kernels.gram import gram
from bovw.threads import core_count

_ROWS = 250_000


def measure(data: Path) -> Iterator[Comparison]:
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    vlfeat.one_thread()
    paths = sorted((data / "scene15/test").glob("*/*"))
    rows = np.vstack(
        [bovw.dense_sift(bovw.read_image(path), 16, root=True).descriptors for path in paths[::2]]
    )
    train, held = np.split(np.random.default_rng(0).permutation(rows)[: _ROWS + 50_000], [_ROWS])
    with threadpool_limits(1):
        _sgemm_rate()
        yield from _dense_sift([bovw.read_image(path) for path in paths[::100]], data)
    yield from _kmeans(train, held)
    ours, theirs = fastest(lambda: bovw.PCA(80).fit(train), lambda: decomposition.PCA(80).fit(train))
    yield Comparison("PCA, 250,000 × 128", ours, "scikit-learn", theirs, "ours sums in float64")
    pca = bovw.PCA(80).fit(train)
    yield from _mixture(pca.transform(train), pca.transform(held))
    with threadpool_limits(1):
        yield from _word_encodings(train, held[:4000])
        yield from _kernels(np.random.default_rng(0))


@cache
def _sgemm_rate() -> float:
    """Multiplications a second on one core."""
    square = np.ones((1536, 1536), np.float32)
    return len(square) ** 3 / fastest(lambda: square @ square)[0]


def _share(multiplications: float, seconds: float, cores: int = 1) -> str:
    return f"{multiplications / seconds / cores / _sgemm_rate():.0%} of sgemm"


def _once(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def _dense_sift(scenes: list[np.ndarray], data: Path) -> Iterator[Comparison]:
    for size, images in (
        {"a Scene-15 image": scenes} | {k: [v] for k, v in sample_images(data).items()}
    ).items():
        ours, theirs = fastest(
            lambda images=images: [len(bovw.dense_sift(image)) for image in images],
            lambda images=images: [len(vlfeat.dense_sift(image, 4, 4)) for image in images],
        )
        found = bovw.dense_sift(images[0]).descriptors
        cosines = np.einsum("ij,ij->i", found, vlfeat.dense_sift(images[0], 4, 4)[1])
        (fill,) = fastest(lambda found=found: np.full_like(found, 1))
        share = fill * len(images) / ours
        note = f"median cosine {np.median(cosines):.5f}; {share:.0%} of the rate of filling its output"
        yield Comparison(f"Dense SIFT, {size}", ours / len(images), "VLFeat", theirs / len(images), note)


def _kmeans(train: np.ndarray, held: np.ndarray) -> Iterator[Comparison]:
    def error(means: np.ndarray) -> float:
        return squared_errors(held, means, Centres(means).nearest(held)).mean()

    bovw.KMeans(8, algorithm="minibatch").fit(held)
    for words in (64, 1024):
        ours, theirs = bovw.KMeans(words, random_state=0), faiss.Kmeans(128, words, niter=25, seed=0)
        seconds = _once(lambda ours=ours: ours.fit(train)), _once(lambda theirs=theirs: theirs.train(train))
        note = f"held-out error {error(ours.cluster_centers_) / error(theirs.centroids) - 1:+.2%}"
        yield Comparison(
            f"k-means, 250,000 × 128, {words:,} words, all cores", seconds[0], "faiss", seconds[1], note
        )
    start, steps = train[:1024].copy(), 4
    ours = _once(lambda: lloyd(train, start, steps, core_count())) / steps
    # scikit-learn assigns once more after its last iteration.
    rivals = {
        "faiss": _once(lambda: faiss.Kmeans(128, 1024, niter=steps).train(train, init_centroids=start))
        / steps,
        "scikit-learn": _once(lambda: cluster.KMeans(1024, init=start, max_iter=steps, tol=0).fit(train))
        / (steps + 1),
    }
    for name, theirs in rivals.items():
        share = _share(train.size * 1024, ours, core_count())
        yield Comparison("One Lloyd iteration, 1,024 words, all cores", ours, name, theirs, share)


def _mixture(train: np.ndarray, held: np.ndarray) -> Iterator[Comparison]:
    """Both run the same iterations from the same start."""
    start, steps = bovw.GaussianMixture(256, max_iter=1, variance_floor=1e-3, random_state=0).fit(train), 5
    given = {
        "weights_init": start.weights_,
        "means_init": start.means_,
        "precisions_init": 1 / start.covariances_,
    }
    rival = mixture.GaussianMixture(256, covariance_type="diag", max_iter=steps, tol=0, **given)
    # scikit-learn takes one more expectation step at the end, counted here as a whole iteration.
    theirs = _once(lambda: rival.fit(train)) / (steps + 1)
    model, began = Mixture(start.weights_, start.means_, start.covariances_), time.perf_counter()
    for _ in range(steps):
        model, _ = em_step(train, model, np.full(train.shape[1], rival.reg_covar), core_count())
    ours = (time.perf_counter() - began) / steps
    likelihoods = (
        f"held-out log-likelihood {model.posteriors(held, 16)[1].mean():.2f} against {rival.score(held):.2f}"
    )
    note = f"{likelihoods}; {_share(2 * train.size * 256, ours, core_count())}"
    yield Comparison(
        "One EM iteration, 250,000 × 80, 256 Gaussians, all cores", ours, "scikit-learn", theirs, note
    )
    with threadpool_limits(1):
        yield from _fisher(held[:10_000], rival)


def _encoded(encoder: Encoder, rows: np.ndarray, codebook: Codebook) -> np.ndarray:
    return encoder.vector(
        encoder.code(rows, np.zeros((len(rows), 2), np.uint16), codebook), len(codebook.means)
    )


def _fisher(rows: np.ndarray, fitted: mixture.GaussianMixture) -> Iterator[Comparison]:
    parts = [
        np.ascontiguousarray(part, np.float32)
        for part in (fitted.means_, fitted.covariances_, fitted.weights_)
    ]
    model, encoder = Mixture(parts[2], parts[0], parts[1]), Fisher(levels=0, power=0.5, intra=False)
    ours, *rivals = fastest(
        lambda: _encoded(encoder, rows, model),
        lambda: vlfeat.fisher(rows, *parts),
        lambda: fisher_vector(rows, fitted, improved=True),
    )
    cosine = _encoded(encoder, rows, model).reshape(256, 2, -1).swapaxes(0, 1).ravel() @ vlfeat.fisher(
        rows, *parts
    )
    note = f"cosine to VLFeat's {cosine:.5f}; {_share(2 * rows.size * 256, ours)}"
    for name, theirs in zip(("VLFeat", "scikit-image"), rivals, strict=True):
        yield Comparison("Fisher vector, 10,000 × 80, 256 Gaussians", ours, name, theirs, note)


def _word_encodings(train: np.ndarray, rows: np.ndarray) -> Iterator[Comparison]:
    """With all 128 values on both sides. Runs first reduce them, which multiplies these ratios."""
    cases = [("Histogram", Histogram, words) for words in (64, 1024, 16_384)]
    for name, kind, words in [*cases, ("Soft assignment", SoftHistogram, 1024), ("VLAD", Vlad, 256)]:
        centres, index = Centres(train[:words]), faiss.IndexFlatL2(128)
        index.add(centres.means)

        def rival(
            kind: type = kind, index: faiss.Index = index, means: np.ndarray = centres.means
        ) -> np.ndarray:
            distances, found = index.search(rows, 5 if kind is SoftHistogram else 1)
            if kind is Vlad:
                return vlfeat.vlad(rows, means, found[:, 0])
            weights = np.exp(-30 * (distances - distances[:, :1]))
            return np.bincount(
                found.ravel(), (weights / weights.sum(axis=1, keepdims=True)).ravel(), len(means)
            )

        ours, theirs = fastest(
            lambda kind=kind, centres=centres: _encoded(kind(levels=0), rows, centres), rival
        )
        peer = "faiss and VLFeat" if kind is Vlad else "faiss"
        yield Comparison(
            f"{name}, 4,000 × 128, {words:,} words", ours, peer, theirs, _share(rows.size * words, ours)
        )


def _kernels(rng: np.random.Generator) -> Iterator[Comparison]:
    """Pyramid histograms of 1,800 descriptors over 1,024 words."""
    cells = [rng.poisson(1800 / 1024 / count, (300, 1024 * count)) for count in (1, 3, 4, 16)]
    dense = np.hstack(cells).astype(np.float32) / 7200
    sparse, other = csr_array(dense), csr_array(dense)
    rivals = {
        "linear": ("NumPy", lambda: dense @ dense.copy().T),
        "hellinger": ("NumPy", lambda: np.sqrt(dense) @ np.sqrt(dense).T),
        "intersection": ("scikit-learn", lambda: pairwise.manhattan_distances(sparse, other)),
        "chi2": ("scikit-learn", lambda: pairwise.additive_chi2_kernel(dense, dense.copy())),
        "rbf": ("scikit-learn", lambda: pairwise.rbf_kernel(dense, dense.copy())),
    }
    for kind, (name, rival) in rivals.items():
        ours, theirs = fastest(lambda kind=kind: gram(sparse, other, kind), rival)
        yield Comparison(f"Kernel matrix, {kind}, 300 × 300 × 24,576", ours, name, theirs)
