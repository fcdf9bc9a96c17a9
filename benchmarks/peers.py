"""Pipelines glued from other libraries. `python -m benchmarks.peers NAME DATA` prints balanced accuracy.

expert  VLFeat dense RootSIFT, faiss with 400 words, a three-level pyramid, a Hellinger SVM.
fisher  VLFeat's Fisher vector recipe: nine scales, RootSIFT, PCA 80, position, 256 Gaussians.

Each uses every core, one image a thread, and imports only what it needs.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks import vlfeat

_LONGEST_SIDE = 480
_WORDS, _SAMPLE = 400, 100_000
_GAUSSIANS, _COMPONENTS = 256, 80

Encode = Callable[[Path], np.ndarray]


def _for_all(function: Encode, paths: list[Path]) -> list[np.ndarray]:
    with threadpool_limits(1), ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        return list(threads.map(function, paths))


def _read(path: Path) -> np.ndarray:
    pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return _resize(pixels, min(1, _LONGEST_SIDE / max(pixels.shape)))


def _resize(pixels: np.ndarray, factor: float) -> np.ndarray:
    method = cv2.INTER_CUBIC if factor > 1 else cv2.INTER_AREA
    return pixels if factor == 1 else cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=method)


def _root_sift(image: np.ndarray, bin_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return descriptors every four pixels, and their places as fractions of the image."""
    xy, rows = vlfeat.dense_sift(image, 4, bin_size)
    np.divide(rows, rows.sum(axis=1, keepdims=True) + 1e-9, out=rows)
    return np.sqrt(rows, out=rows), xy / image.shape[::-1]


def _sample(describe: Encode, paths: list[Path], size: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return np.vstack(_for_all(lambda path: rng.choice(describe(path), size // len(paths)), paths))


def expert(train: list[Path]) -> Encode:
    import faiss

    def describe(path: Path) -> tuple[np.ndarray, np.ndarray]:
        return _root_sift(cv2.GaussianBlur(_read(path).astype(np.float32), (0, 0), 4 / 6), 4)

    clusters = faiss.Kmeans(128, _WORDS, niter=25, seed=0)
    clusters.train(_sample(lambda path: describe(path)[0], train, _SAMPLE))

    def encode(path: Path) -> np.ndarray:
        faiss.omp_set_num_threads(1)
        rows, places = describe(path)
        words = clusters.index.assign(rows, 1).ravel()
        column, row = (4 * places).astype(int).T
        fine = np.bincount((4 * row + column) * _WORDS + words, minlength=16 * _WORDS).reshape(2, 2, 2, 2, -1)
        levels = fine.sum(axis=(0, 1, 2, 3)) / 4, fine.sum(axis=(1, 3)) / 4, fine / 2
        return np.sqrt(np.concatenate(levels, axis=None) / len(words), dtype=np.float32)

    return encode


def fisher(train: list[Path]) -> Encode:
    from sklearn.decomposition import PCA
    from sklearn.mixture import GaussianMixture

    def describe(path: Path) -> np.ndarray:
        image = _read(path).astype(np.float32)
        levels = (_resize(image, 2 ** (1 - half / 2)) for half in range(9))
        found = (_root_sift(level, 8) for level in levels if min(level.shape) > 25)
        return np.vstack([np.hstack([rows, places - 0.5], dtype=np.float32) for rows, places in found])

    sample = _sample(describe, train, 1000 * _GAUSSIANS)
    pca = PCA(_COMPONENTS).fit(sample[:, :-2])

    def reduced(rows: np.ndarray) -> np.ndarray:
        return np.hstack([(rows[:, :-2] - pca.mean_) @ pca.components_.T, rows[:, -2:]])

    settings = {"covariance_type": "diag", "max_iter": 30, "reg_covar": 1e-5, "random_state": 0}
    mixture = GaussianMixture(_GAUSSIANS, **settings).fit(reduced(sample))
    model = [
        np.ascontiguousarray(part, np.float32)
        for part in (mixture.means_, mixture.covariances_, mixture.weights_)
    ]
    return lambda path: vlfeat.fisher(reduced(describe(path)), *model)


def mean_class_accuracy(name: str, data: Path) -> float:
    cv2.setNumThreads(1)
    train, test = sorted(data.glob("train/*/*")), sorted(data.glob("test/*/*"))
    encode = {"expert": expert, "fisher": fisher}[name](train)
    vectors, machine = (
        np.array(_for_all(encode, train + test)),
        OneVsRestClassifier(SVC(kernel="precomputed", C=10)),
    )
    inputs = vectors @ vectors[: len(train)].T
    machine.fit(inputs[: len(train)], [path.parent.name for path in train])
    truth = np.array([path.parent.name for path in test])
    right = machine.predict(inputs[len(train) :]) == truth
    return float(np.mean([right[truth == label].mean() for label in np.unique(truth)]))


if __name__ == "__main__":
    print(mean_class_accuracy(sys.argv[1], Path(sys.argv[2])))
