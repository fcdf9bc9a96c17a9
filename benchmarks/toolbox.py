"""The image toolbox beside OpenCV and scikit-image, on one thread.

OpenCV gets float32 for the linear filters and Harris, and the 8 bits that it needs for the rest.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from skimage import exposure, feature, filters, transform

from benchmarks.timing import Comparison, fastest
from bovw import imaging

Task = Callable[[], object]
SIGMA = 2.0


def measure(data: Path) -> Iterator[Comparison]:
    cv2.setNumThreads(1)
    for size, image in sample_images(data).items():
        for name, (ours, *peers) in tasks(image).items():
            for peer_name, peer in zip(("OpenCV", "scikit-image"), peers, strict=True):
                if peer:
                    ours()  # Compiling must not use up the time for the rounds.
                    mine, theirs = fastest(ours, peer, rounds=100, patience=1)
                    yield Comparison(f"{name}, {size}", mine, peer_name, theirs)


def sample_images(data: Path) -> dict[str, np.ndarray]:
    """A scene, a thumbnail of it, a crop of odd size, and a mosaic of photographs at their own sharpness."""
    scenes = map(imaging.read_image, sorted((data / "scene15/train").glob("*/*.jpg")))
    scene = next(image for image in scenes if image.shape == (256, 256))
    views = [imaging.read_image(path)[:600, :800] for path in sorted((data / "oxford").glob("*/*.png"))]
    mosaic = np.block([[views[(5 * row + column) % len(views)] for column in range(5)] for row in range(5)])
    return {
        "28×28": cv2.resize(scene, (28, 28), interpolation=cv2.INTER_AREA),
        "256×256": scene,
        "517×389": views[0][:389, :517].copy(),
        "12 megapixels": mosaic,
    }


def eight_bit(image: np.ndarray) -> np.ndarray:
    return np.rint(image * 255).astype(np.uint8)


def tasks(image: np.ndarray) -> dict[str, tuple[Task, Task | None, Task | None]]:
    """For each task: ours, OpenCV's and scikit-image's."""
    pixels, edges = eight_bit(image), imaging.canny(image, SIGMA)
    edge_pixels = eight_bit(edges)
    levels = len(imaging.gaussian_pyramid(image))
    least_votes = int(imaging.hough_accumulator(edges)[0].max()) // 2
    thetas = np.arange(180) * np.pi / 180
    kernel = np.random.default_rng(0).normal(size=(5, 5)).astype(np.float32)
    return {
        "Gaussian blur, σ = 2": (
            lambda: imaging.gaussian(image, SIGMA),
            lambda: cv2.GaussianBlur(image, (0, 0), SIGMA),
            lambda: filters.gaussian(image, SIGMA),
        ),
        "Correlation, 5×5": (
            lambda: imaging.correlate(image, kernel, "reflect"),
            lambda: cv2.filter2D(image, -1, kernel),
            lambda: filters.correlate_sparse(image, kernel),
        ),
        "Sobel, x and y": (
            lambda: imaging.sobel(image),
            lambda: (cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)),
            lambda: (filters.sobel_v(image), filters.sobel_h(image)),
        ),
        "Laplacian": (
            lambda: imaging.laplacian(image),
            lambda: cv2.Laplacian(image, -1),
            lambda: filters.laplace(image),
        ),
        "Gaussian pyramid": (
            lambda: imaging.gaussian_pyramid(image),
            lambda: _opencv_pyramid(image, levels),
            lambda: list(transform.pyramid_gaussian(image, levels - 1)),
        ),
        "Laplacian pyramid": (
            lambda: imaging.laplacian_pyramid(image),
            lambda: _opencv_details(_opencv_pyramid(image, levels)),
            lambda: list(transform.pyramid_laplacian(image, levels - 1)),
        ),
        "Harris response": (
            lambda: imaging.harris_response(image),
            lambda: cv2.cornerHarris(image, 3, 3, 0.05),
            lambda: feature.corner_harris(image),
        ),
        "Harris corners": (
            lambda: imaging.harris(image),
            lambda: cv2.goodFeaturesToTrack(image, 0, 0.01, 3, useHarrisDetector=True, k=0.05),
            lambda: feature.peak_local_max(feature.corner_harris(image), 3, threshold_rel=0.01),
        ),
        "Histogram": (
            lambda: imaging.histogram(image),
            lambda: cv2.calcHist([pixels], [0], None, [256], [0, 256]),
            lambda: exposure.histogram(image),
        ),
        "Equalisation": (
            lambda: imaging.equalize(image),
            lambda: cv2.equalizeHist(pixels),
            lambda: exposure.equalize_hist(image),
        ),
        "Canny, with its blur": (
            lambda: imaging.canny(image),
            lambda: cv2.Canny(cv2.GaussianBlur(pixels, (0, 0), 1), 25.5, 51, L2gradient=True),
            lambda: feature.canny(image),
        ),
        "Hough lines": (
            lambda: imaging.hough_lines(edges),
            lambda: cv2.HoughLines(edge_pixels, 1, np.pi / 180, least_votes),
            lambda: transform.hough_line_peaks(*transform.hough_line(edges, thetas), 5, 5),
        ),
        "Low-pass": (
            lambda: imaging.low_pass(image, 0.05),
            None,
            lambda: filters.butterworth(image, 0.05, high_pass=False),
        ),
    }


def _opencv_pyramid(image: np.ndarray, levels: int) -> list[np.ndarray]:
    pyramid = [image]
    while len(pyramid) < levels:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    return pyramid


def _opencv_details(pyramid: list[np.ndarray]) -> list[np.ndarray]:
    expanded = [cv2.pyrUp(coarse, dstsize=fine.shape[::-1]) for fine, coarse in pairwise(pyramid)]
    return [cv2.subtract(fine, blurred, blurred) for fine, blurred in zip(pyramid, expanded, strict=False)]
