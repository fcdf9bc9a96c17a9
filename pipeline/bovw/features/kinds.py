"""The names that `features=` takes."""

from bovw.features.binary_patterns import BinaryPatterns
from bovw.features.color_histogram import ColorHistogram
from bovw.features.color_sift import ColorSift
from bovw.features.color_stats import ColorStats
from bovw.features.dense_sift import DenseSift
from bovw.features.extractor import Extractor
from bovw.features.filter_bank import FilterBank
from bovw.features.harris_sift import HarrisSift
from bovw.features.hough_lines import HoughLines
from bovw.features.opencv_sift import OpenCvSift
from bovw.features.ridge_sift import RidgeSift
from bovw.features.sift import Sift

EXTRACTORS: dict[str, type[Extractor]] = {
    "dense_sift": DenseSift,
    "ridge_sift": RidgeSift,
    "binary_patterns": BinaryPatterns,
    "color_sift": ColorSift,
    "color_stats": ColorStats,
    "sift": Sift,
    "harris_sift": HarrisSift,
    "filter_bank": FilterBank,
    "hough_lines": HoughLines,
    "color_histogram": ColorHistogram,
    "opencv_sift": OpenCvSift,
}
