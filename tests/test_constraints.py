import re

import pytest

from bovw.config.settings import Config
from bovw.errors import InputError


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vocabulary": {"size": 0}}, "size must be at least 1 and at most 65536, not 0"),
        ({"vocabulary": {"start": "kmeans++"}}, "Did you mean 'k-means++'?"),
        ({"classifiers": {"svm": {"C": [1, 0]}}}, "C must be above 0"),
        # These three subclasses give the field a default of their own.
        ({"encoding": {"kind": "vlad", "power": 2}}, "power must be above 0 and at most 1"),
        ({"encoding": {"kind": "fisher", "position": -1}}, "position must be at least 0"),
        ({"features": {"binary_patterns": {"step": 0}}}, "step must be at least 1"),
    ],
)
def test_a_value_outside_its_constraint_is_refused(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Config.of(settings)
