"""For `mypy --warn-unused-ignores`: lazy names have their real types, and each mistake is flagged."""

from typing import assert_type

import numpy as np

import bovw

image = bovw.read_image("photo.jpg")
assert_type(bovw.dense_sift(image, step=8), bovw.Features)
assert_type(bovw.imaging.canny(image), np.ndarray)
assert_type(bovw.KMeans(8).fit(image), bovw.KMeans)

bovw.dense_sfit(image)  # type: ignore[attr-defined]
bovw.imaging.cany(image)  # type: ignore[attr-defined]
bovw.sift(image, contras=0.03)  # type: ignore[call-arg]
bovw.sift(image, contrast="low")  # type: ignore[arg-type]
