"""Keypoint SIFT beside OpenCV's, on one thread: speed, and matches on the Oxford pairs."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import SIFT
from threadpoolctl import threadpool_limits

import bovw
from benchmarks.timing import Comparison, fastest
from benchmarks.toolbox import eight_bit, sample_images
from bovw.features.extractor import Features
from bovw.features.keypoints.matching import Location
from bovw.features.keypoints.opencv_sift import OpenCvSift
from bovw.features.keypoints.sift import Sift

CORRECT_WITHIN = 3


def measure(data: Path) -> Iterator[Comparison]:
    cv2.setNumThreads(1)
    scenes = [bovw.read_image(path) for path in sorted((data / "scene15/train").glob("*/*.jpg"))[::50]]
    views = [bovw.read_image(path) for path in sorted((data / "oxford").glob("*/*.png"))]
    samples = sample_images(data)
    with threadpool_limits(1):
        yield _speed("a Scene-15 image", scenes)
        yield _speed("an Oxford image", views)
        for size, image in samples.items():
            yield _speed(size, [image])
        ours, theirs = fastest(
            lambda: bovw.sift(samples["256×256"]), lambda: SIFT().detect_and_extract(samples["256×256"])
        )
        yield Comparison("SIFT, 256×256", ours, "scikit-image", theirs)
        for name, root in (("RootSIFT", True), ("plain SIFT", False)):
            (ours, our_score), (theirs, their_score) = (
                _score(kind(root=root), data) for kind in (Sift, OpenCvSift)
            )
            note = f"{our_score}, against {their_score}"
            yield Comparison(f"Describe and match the Oxford pairs, {name}", ours, "OpenCV", theirs, note)


def _speed(name: str, images: list[np.ndarray]) -> Comparison:
    peer, bytewise = cv2.SIFT.create(), [eight_bit(image) for image in images]
    counts = {}

    def run_ours() -> None:
        counts["ours"] = sum(len(bovw.sift(image)) for image in images)

    def run_theirs() -> None:
        counts["theirs"] = sum(len(peer.detectAndCompute(image, None)[0]) for image in bytewise)

    ours, theirs = fastest(run_ours, run_theirs, rounds=30)
    note = f"{counts['ours'] / len(images):,.0f} keypoints against {counts['theirs'] / len(images):,.0f}"
    return Comparison(f"SIFT, {name}", ours / len(images), "OpenCV", theirs / len(images), note)


def _score(extract: Callable[[np.ndarray], Features], data: Path) -> tuple[float, str]:
    """Match each first view to the others by the ratio test alone. Return the seconds and a summary."""
    start, correct, total = time.perf_counter(), 0, 0
    for first_path in sorted((data / "oxford").glob("*/img1.png")):
        first = extract(bovw.read_image(first_path))
        for view in range(2, 7):
            other = extract(bovw.read_image(first_path.with_name(f"img{view}.png")))
            pairs = bovw.match(first, other, ratio=0.8, mutual=False)
            truth = Location(np.loadtxt(first_path.with_name(f"H1to{view}p")), pairs)
            errors = np.linalg.norm(truth.project(first.xy[pairs[:, 0]]) - other.xy[pairs[:, 1]], axis=1)
            correct, total = correct + int((errors <= CORRECT_WITHIN).sum()), total + len(pairs)
    return time.perf_counter() - start, f"{correct:,} correct at {correct / total:.1%} precision"
