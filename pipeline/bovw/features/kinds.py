"""The names that `features=` takes."""

from bovw.features.color_histogram import ColorHistogram
from bovw.features.dense.binary_patterns import BinaryPatterns
from bovw.features.dense.color_stats import ColorStats
from bovw.features.dense.dense_sift import ColorSift, DenseSift, RidgeSift
from bovw.features.dense.filter_bank import FilterBank
from bovw.features.dense.raw_patches import Color, ColorPatches, Patches
from bovw.features.extractor import Extractor
from bovw.features.hough_lines import HoughLines
from bovw.features.keypoints.harris_sift import HarrisSift
from bovw.features.keypoints.opencv_sift import OpenCvSift
from bovw.features.keypoints.sift import Sift

EXTRACTORS: dict[str, type[Extractor]] = {
    "dense_sift": DenseSift,
    "color": Color,
    "ridge_sift": RidgeSift,
    "binary_patterns": BinaryPatterns,
    "color_sift": ColorSift,
    "color_stats": ColorStats,
    "patches": Patches,
    "color_patches": ColorPatches,
    "sift": Sift,
    "harris_sift": HarrisSift,
    "filter_bank": FilterBank,
    "hough_lines": HoughLines,
    "color_histogram": ColorHistogram,
    "opencv_sift": OpenCvSift,
}
