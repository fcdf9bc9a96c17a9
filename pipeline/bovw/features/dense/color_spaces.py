"""The colour channels that local descriptors are computed on."""

import cv2
import numpy as np

#: Each row mixes R, G and B into one channel. Opponent channels are red–green, yellow–blue and intensity.
SPACES = {
    "opponent": np.array([[1, -1, 0], [1, 1, -2], [1, 1, 1]]) / np.sqrt([[2], [6], [3]]),
    "rgb": np.eye(3),
}


def planes(image: np.ndarray, space: str) -> list[np.ndarray]:
    # Green is taken off first, so that a grey pixel has exactly no colour.
    red, green, blue = cv2.split(image)
    red, blue = red - green, blue - green
    return [r * red + round(r + g + b, 6) * green + b * blue for r, g, b in SPACES[space].tolist()]
