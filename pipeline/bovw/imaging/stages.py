"""Image to image steps with named settings: what `preprocess` lists and `bovw apply` chains."""

from dataclasses import dataclass

import numpy as np

from bovw.errors import InputError, check_choice
from bovw.imaging import corners, correlation, edges, fourier, gradients, intensity, pyramids, smoothing
from bovw.imaging.arrays import check_count
from bovw.imaging.borders import DEFAULT_BORDER

#: The most that any stage takes for each pixel of a plane, with its result.
STAGE_BYTES = 20


class Stage:
    """The base of frozen dataclasses that turn a grey image into a float32 one, of any range and size."""

    def __post_init__(self) -> None:
        # Each function checks its own settings, so a run on one pixel checks them all.
        self(np.zeros((1, 1), np.float32))

    def __call__(self, image: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def keeps_greys(self) -> bool:
        """Whether 0 is still black and 1 white afterwards. If not, a picture of the result is stretched."""
        return False

    def side_after(self, side: int) -> int:
        """The length in the result of a side of this length."""
        return side


class _Smoothing(Stage):
    """It gives weighted means of the pixels."""

    def keeps_greys(self) -> bool:
        return True


@dataclass(frozen=True)
class Equalize(Stage):
    """Histogram equalisation."""

    #: The number of grey levels.
    levels: int = intensity.LEVELS

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return intensity.equalize(image, self.levels)


@dataclass(frozen=True)
class Blur(_Smoothing):
    """Gaussian blur."""

    #: The Gaussian's σ, in pixels.
    sigma: float = smoothing.SIGMA
    #: What lies beyond the image: `zero`, `nearest`, `reflect`, `mirror` or `wrap`.
    border: str = DEFAULT_BORDER

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return smoothing.gaussian(image, self.sigma, self.border)


@dataclass(frozen=True)
class Box(_Smoothing):
    """The mean over a square."""

    #: The square's side, an odd number of pixels.
    size: int = smoothing.BOX_SIZE
    #: What lies beyond the image: `zero`, `nearest`, `reflect`, `mirror` or `wrap`.
    border: str = DEFAULT_BORDER

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return smoothing.box(image, self.size, self.border)


@dataclass(frozen=True)
class Correlate(Stage):
    """Correlation with a kernel of your own."""

    #: Spaces part the numbers and slashes the rows. The default sharpens.
    kernel: str = "0 -1 0/-1 5 -1/0 -1 0"
    #: What lies beyond the image: `zero`, `nearest`, `reflect`, `mirror` or `wrap`.
    border: str = correlation.KERNEL_BORDER

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return correlation.correlate(image, self.weights(), self.border)

    def keeps_greys(self) -> bool:
        return bool(abs(self.weights().sum() - 1) < 0.05)

    def weights(self) -> np.ndarray:
        try:
            return np.array([row.split() for row in self.kernel.split("/")], float)
        except ValueError:
            raise InputError(
                f"Cannot read the kernel {self.kernel!r}. Write rows of equal length, as in '1 0 -1/2 0 -2'."
            ) from None


@dataclass(frozen=True)
class Convolve(Correlate):
    """Convolution with a kernel of your own."""

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return correlation.convolve(image, self.weights(), self.border)


@dataclass(frozen=True)
class Gradient(Stage):
    """The gradient's magnitude, direction or one component."""

    #: `magnitude`, `direction`, `x` or `y`.
    part: str = "magnitude"
    #: `sobel`, `central` or `gaussian`.
    operator: str = "sobel"
    #: The σ of the `gaussian` operator. The others have none.
    sigma: float | None = None

    def __call__(self, image: np.ndarray) -> np.ndarray:
        check_choice("part", self.part, ("magnitude", "direction", "x", "y"))
        check_choice("operator", self.operator, ("sobel", "central", "gaussian"))
        if self.operator == "gaussian":
            sigma = smoothing.SIGMA if self.sigma is None else self.sigma
            dx, dy = gradients.derivative_of_gaussian(image, sigma)
        elif self.sigma is not None:
            raise InputError(f"The {self.operator} operator has no sigma. Add operator=gaussian.")
        else:
            operator = gradients.sobel if self.operator == "sobel" else gradients.central_difference
            dx, dy = operator(image)
        if self.part in ("x", "y"):
            return dx if self.part == "x" else dy
        magnitude, direction = gradients.polar(dx, dy)
        return magnitude if self.part == "magnitude" else direction


@dataclass(frozen=True)
class Laplacian(Stage):
    """The sum of the second differences."""

    #: What lies beyond the image: `zero`, `nearest`, `reflect`, `mirror` or `wrap`.
    border: str = DEFAULT_BORDER

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return gradients.laplacian(image, self.border)


@dataclass(frozen=True)
class LaplacianOfGaussian(Stage):
    """Laplacian of Gaussian.

    σ²∇²(G ∗ f). The factor keeps the contrast that later thresholds expect, whatever σ is.
    """

    #: The Gaussian's σ, in pixels.
    sigma: float = gradients.LOG_SIGMA

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return gradients.laplacian_of_gaussian(image, self.sigma) * np.float32(self.sigma**2)


@dataclass(frozen=True)
class ZeroCrossings(Stage):
    """Edges where the Laplacian of Gaussian changes sign."""

    #: The Gaussian's σ, in pixels.
    sigma: float = gradients.LOG_SIGMA
    #: The least step across a change of sign.
    threshold: float = edges.CROSSING_THRESHOLD

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return edges.zero_crossings(image, self.sigma, self.threshold).astype(np.float32)


@dataclass(frozen=True)
class Canny(Stage):
    """Canny's edge map."""

    #: The Gaussian's σ, in pixels.
    sigma: float = smoothing.SIGMA
    #: The gradient down to which an edge is followed.
    low: float = edges.CANNY_LOW
    #: The gradient at which an edge starts.
    high: float = edges.CANNY_HIGH

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return edges.canny(image, self.sigma, self.low, self.high).astype(np.float32)


@dataclass(frozen=True)
class Pyramid(Stage):
    """One level of the Gaussian or Laplacian pyramid."""

    #: Level 0 has the image's size, and each further one half of it.
    level: int = 1
    #: Take the level from the Laplacian pyramid.
    laplacian: bool = False

    def __call__(self, image: np.ndarray) -> np.ndarray:
        check_count("level", self.level, 0, 16)
        level = pyramids.gaussian_pyramid(image, self.level + 1, min_size=1)[-1]
        if self.laplacian:
            return pyramids.detail(level, pyramids.gaussian_pyramid(level, 2, min_size=1)[-1])
        return level

    def keeps_greys(self) -> bool:
        return not self.laplacian

    def side_after(self, side: int) -> int:
        return -(-side // 2**self.level)


@dataclass(frozen=True)
class LowPass(_Smoothing):
    """Keep the low frequencies."""

    #: In cycles per pixel.
    cutoff: float = fourier.CUTOFF
    #: Of the Butterworth filter. Higher is steeper.
    order: int = fourier.ORDER

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return fourier.low_pass(image, self.cutoff, self.order)


@dataclass(frozen=True)
class HighPass(LowPass):
    """Keep the high frequencies."""

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return fourier.high_pass(image, self.cutoff, self.order)

    def keeps_greys(self) -> bool:
        return False


@dataclass(frozen=True)
class Spectrum(Stage):
    """The magnitude of the Fourier transform."""

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return fourier.spectrum(image)


@dataclass(frozen=True)
class HarrisResponse(Stage):
    """Harris's corner strength at each pixel."""

    #: The Gaussian's σ, in pixels.
    sigma: float = smoothing.SIGMA
    #: In det M − k · (trace M)².
    k: float = corners.K

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return corners.harris_response(image, self.sigma, self.k)


STAGES: dict[str, type[Stage]] = {
    "equalize": Equalize,
    "blur": Blur,
    "box": Box,
    "correlate": Correlate,
    "convolve": Convolve,
    "gradient": Gradient,
    "laplacian": Laplacian,
    "log": LaplacianOfGaussian,
    "zero_crossings": ZeroCrossings,
    "canny": Canny,
    "pyramid": Pyramid,
    "low_pass": LowPass,
    "high_pass": HighPass,
    "spectrum": Spectrum,
    "harris_response": HarrisResponse,
}
