import numpy as np
import pytest
from numpy.testing import assert_allclose

from bovw import InputError, imaging
from bovw.imaging.stages import STAGES
from bovw.specs import build, parse_stage

IMAGE = np.random.default_rng(0).random((40, 50), np.float32)


def stage(text):
    return build(STAGES, parse_stage(text), "preprocess")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("equalize:levels=4", lambda: imaging.equalize(IMAGE, 4)),
        ("blur:sigma=2,border=wrap", lambda: imaging.gaussian(IMAGE, 2, "wrap")),
        ("box:size=5", lambda: imaging.box(IMAGE, 5)),
        ("correlate:kernel=1 2/3 5", lambda: imaging.correlate(IMAGE, [[1, 2], [3, 5]])),
        ("convolve:kernel=3 5 2", lambda: imaging.correlate(IMAGE, [2, 5, 3])),
        ("gradient", lambda: np.hypot(*imaging.sobel(IMAGE))),
        ("gradient:part=direction", lambda: imaging.polar(*imaging.sobel(IMAGE))[1]),
        ("gradient:part=y,operator=central", lambda: imaging.central_difference(IMAGE)[1]),
        ("gradient:part=x,operator=gaussian,sigma=2", lambda: imaging.derivative_of_gaussian(IMAGE, 2)[0]),
        ("log:sigma=3", lambda: 9 * imaging.laplacian_of_gaussian(IMAGE, 3)),
        ("canny:sigma=1.5,low=0.05", lambda: imaging.canny(IMAGE, 1.5, 0.05)),
        ("pyramid:level=2", lambda: imaging.gaussian_pyramid(IMAGE)[2]),
        ("pyramid:level=1,laplacian=true", lambda: imaging.laplacian_pyramid(IMAGE)[1]),
        ("high_pass:cutoff=0.2", lambda: IMAGE - imaging.low_pass(IMAGE, 0.2)),
    ],
)
def test_settings_reach_the_function(text, expected):
    assert_allclose(stage(text)(IMAGE), expected(), atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blur:sigma=-1", "sigma must be"),
        ("box:size=2", "odd"),
        ("correlate:kernel=1 2/3", "equal length"),
        ("correlate:kernel=", "not empty"),
        ("gradient:sigma=2", "operator=gaussian"),
        ("gradient:part=angle", "Choose from"),
        ("canny:high=0.01", "Raise high"),
        ("pyramid:level=-1", "level must be"),
    ],
)
def test_bad_settings_are_refused_before_any_image(text, message):
    with pytest.raises(InputError, match=message):
        stage(text)
