"""The keys that steer a search over configs: `time` and `limits` for tuning, and `trials` for a sweep."""

from dataclasses import dataclass, fields
from typing import Annotated

from bovw.constraints import Constrained, Within

MAX_TRIALS = 5000
_MONTH = 31 * 24 * 3600


@dataclass(frozen=True)
class Limits(Constrained):
    #: The most milliseconds of one core that the model may take to label an image.
    predict_ms: Annotated[float | None, Within(0, above=True)] = None
    #: The most megabytes that the model's file may take.
    model_mb: Annotated[float | None, Within(0, above=True)] = None


@dataclass(frozen=True)
class SearchSettings(Constrained):
    #: For `bovw tune`: the seconds that it may take, from start to finish.
    time: Annotated[float, Within(0, _MONTH, above=True)] = 120.0
    limits: Limits = Limits()
    #: For `bovw sweep`: try so many combinations, each chosen from the results so far, and not all.
    trials: Annotated[int | None, Within(1, MAX_TRIALS)] = None


SEARCH_KEYS = tuple(own.name for own in fields(SearchSettings))
COMMAND_OF = {"time": "tune", "limits": "tune", "trials": "sweep"}
