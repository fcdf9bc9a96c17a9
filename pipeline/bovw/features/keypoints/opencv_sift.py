"""OpenCV's SIFT, as a baseline."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from bovw.features.extractor import Extractor, Features, Footprint
from bovw.features.keypoints.sift import keypoint_footprint
from bovw.features.normalization import SIFT_LENGTH
from bovw.imaging.arrays import as_fractions, as_image, into_unit_range

# OpenCV keeps six layers and five differences of every octave, and the doubled image.
_BYTES_PER_PIXEL = 68


@dataclass(frozen=True)
class OpenCvSift(Extractor):
    """OpenCV's SIFT, as a baseline.

    `cv2.SIFT` with its own defaults, on the image rounded to 8 bits. Descriptors have unit length.
    """

    #: `enable_precise_upscale`. Without it, keypoints lie a quarter of a pixel off.
    precise: bool = True
    #: RootSIFT: the square root of the L1-normalised descriptor.
    root: bool = True

    costly: ClassVar[bool] = True

    def __call__(self, image: np.ndarray) -> Features:
        pixels = np.rint(into_unit_range(as_image(as_fractions(image))) * 255).astype(np.uint8)
        detector = cv2.SIFT.create(enable_precise_upscale=self.precise)
        keypoints, descriptors = detector.detectAndCompute(pixels, None)
        if not keypoints:
            descriptors = np.empty((0, SIFT_LENGTH), np.float32)
        if self.root:
            descriptors = np.sqrt(descriptors)
        descriptors /= np.maximum(np.linalg.norm(descriptors, axis=1, keepdims=True), 1)
        rows = [(*point.pt, point.size, point.angle) for point in keypoints]
        frames = np.array(rows, np.float32).reshape(-1, 4)
        return Features(descriptors, frames[:, :2].copy(), frames[:, 2] / 2, np.radians(frames[:, 3]))

    def footprint(self, height: int, width: int) -> Footprint:
        return keypoint_footprint(4 * height * width, _BYTES_PER_PIXEL)
