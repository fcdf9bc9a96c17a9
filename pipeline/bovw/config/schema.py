"""Every key that a config may hold, read from the dataclasses of the stages."""

from collections.abc import Iterator, Mapping

from bovw.config.settings import SECTIONS, Dataset
from bovw.data.layout import Columns
from bovw.data.splitting.protocol import Protocol
from bovw.encoding.kinds import ENCODERS
from bovw.encoding.reduction import REDUCTIONS
from bovw.encoding.vocabulary import VOCABULARIES
from bovw.errors import InputError, nearest
from bovw.execution.cache import CacheSettings
from bovw.execution.compute import COMPUTES
from bovw.features.kinds import EXTRACTORS
from bovw.imaging.stages import STAGES
from bovw.learning.classifiers.kinds import CLASSIFIERS
from bovw.specs import keys_of

#: Sections that hold several stages, each under its name.
SEVERAL: dict[str, Mapping[str, type]] = {
    "preprocess": STAGES,
    "features": EXTRACTORS,
    "classifiers": CLASSIFIERS,
}
#: Sections that hold one stage, of one of these kinds.
ONE_OF: dict[str, Mapping[str, type]] = {
    "reduce": REDUCTIONS,
    "vocabulary": VOCABULARIES,
    "encoding": ENCODERS,
    "compute": COMPUTES,
}
#: Sections whose keys are always the same.
FIXED: dict[str, type] = {"dataset": Dataset, "evaluation": Protocol, "cache": CacheSettings}

INPUT_PATHS = ("dataset.path", "dataset.archive", "evaluation.splits")
PATHS = (*INPUT_PATHS, "cache.dir", "output")
#: These hold the user's own text, in which no sign is Hydra's.
TEXTS = ("dataset.pattern", "dataset.images", *(f"dataset.columns.{name}" for name in keys_of(Columns)))


def stage_schemas() -> Iterator[tuple[str, str | None, type]]:
    """Yield the prefix of each dataclass's keys, its kind, and the dataclass, in the order of a config."""
    for section in SECTIONS:
        if section in FIXED:
            yield section, None, FIXED[section]
        for kind, schema in (SEVERAL | ONE_OF).get(section, {}).items():
            yield f"{section}.{kind}" if section in SEVERAL else section, kind, schema


def unknown_key(key: str) -> InputError:
    keys = [f"{prefix}.{name}" for prefix, _, schema in stage_schemas() for name in keys_of(schema)]
    ending_alike = [known for known in keys if known.lower().endswith(f".{key.lower()}")]
    offer = nearest(key, ending_alike or [*SECTIONS, "experiment", "sweep", *keys])
    return InputError(f"There is no key {key}. {offer}")
