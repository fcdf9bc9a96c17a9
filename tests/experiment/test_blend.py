import numpy as np
import pytest

import bovw
from synthetic import stripes


@pytest.mark.parametrize("features", [["dense_sift", "color_histogram"], ["color_histogram", "dense_sift"]])
def test_blending_moves_the_weight_to_the_kind_of_features_that_tells(features):
    rng, labels = np.random.default_rng(0), np.arange(96) % 16
    # The direction tells the class, and the colour is noise.
    images = [stripes(label, 16, 64, rng)[..., None] * rng.uniform(0.3, 1, 3) / 255 for label in labels]
    words = bovw.BagOfWords(12, features=features, encoding={"grids": "1x1", "blend": True}, norm="l1")
    shares = dict(zip(features, words.fit(images, labels).weighting_.shares, strict=True))
    assert shares["dense_sift"] > 0.6
