"""The stage graph: what each stage's result depends on.

It is declared here once. The cache's keys, a sweep's dry run and the time that a trial is charged all follow
from it.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bovw.encoding.encoder import WEIGHTING_KEYS, Encoder
from bovw.encoding.kinds import ENCODERS
from bovw.execution.cache import key_of
from bovw.execution.versions import code_version
from bovw.specs import Spec


@dataclass(frozen=True)
class Stage:
    #: The stage whose result it takes.
    after: str | None
    #: The sections of the settings that it reads.
    sections: tuple[str, ...] = ()
    #: Picks the keys that it reads from the section `encoding`.
    encoding: Callable[[Spec], Spec] = lambda spec: {}
    #: It has a result for each describer: each kind of features, and each separate channel.
    per_describer: bool = False
    #: Its result depends on which images train.
    learned: bool = True
    #: The names under which `result.json` gives its seconds.
    timers: tuple[str, ...] = ()


def _appended(encoding: Spec) -> Spec:
    return {key: encoding.get(key) for key in ("position", "scale")}


def _for_codes(encoding: Spec) -> Spec:
    encoder = ENCODERS.get(encoding.get("kind", ""), Encoder)
    return {key: encoding.get(key) for key in ("kind", *encoder.code_keys())}


def _unweighted(encoding: Spec) -> Spec:
    return {key: value for key, value in encoding.items() if key not in WEIGHTING_KEYS}


def _unblended(encoding: Spec) -> Spec:
    return {key: value for key, value in encoding.items() if key != "blend"}


STAGES = {
    "audit": Stage(None, ("dataset",), learned=False, timers=("audit",)),
    "duplicates": Stage("audit", learned=False),
    "descriptors": Stage(None, ("dataset", "preprocess", "features"), per_describer=True, learned=False),
    "sample": Stage("descriptors", ("seed",), per_describer=True, timers=("sample",)),
    "vocabulary": Stage(
        "sample", ("reduce", "vocabulary"), _appended, per_describer=True, timers=("vocabulary",)
    ),
    "codes": Stage("vocabulary", (), _for_codes, per_describer=True, timers=("encode", "test")),
    "blocks": Stage("codes", (), _unblended, per_describer=True),
    "vectors": Stage("codes", (), _unweighted),
    "weighting": Stage("vectors", ("encoding",), timers=("weighting", "imports", "model")),
    "gram": Stage("weighting"),
    "classifier": Stage("weighting", ("classifier", "seed")),
    "scores": Stage("classifier"),
}


@dataclass(frozen=True)
class Keys:
    """Names each stage's result by a digest of the code, its settings, and all that lies upstream.

    The same settings need not fit the same arrays twice, as another CPU rounds otherwise. So the keys after a
    fitted stage also hold the digests of its arrays.
    """

    #: The sections of a config, as plain data.
    settings: Spec
    #: For each describer, the sections that are its own.
    describers: Mapping[str, Spec] = field(default_factory=lambda: {"": {}})
    fitted: Mapping[tuple[str, str | None], Any] = field(default_factory=dict)

    def key(self, stage: str, *inputs: Any, describer: str | None = None) -> str:
        """Return a stage's key. `inputs` stand for the data that it is given, such as the images' digests."""
        own = STAGES[stage]
        if own.per_describer and describer is None:
            return key_of([self.key(stage, *inputs, describer=name) for name in self.describers])
        settings = self.settings if describer is None else self.settings | self.describers[describer]
        read = [settings.get(section) for section in own.sections], own.encoding(settings.get("encoding", {}))
        if own.after is None:
            return key_of(stage, read, inputs, code_version())
        upstream = self.key(own.after, describer=describer), self.fitted.get((own.after, describer))
        return key_of(stage, read, inputs, upstream)

    def after_fitting(self, stage: str, digests: Mapping[str, str], describer: str | None = None) -> "Keys":
        """Return the keys once `stage` has fitted arrays with these `array_digests`."""
        return replace(self, fitted={**self.fitted, (stage, describer): digests})

    def for_classifier(self, spec: Spec | None, raw: bool = False) -> "Keys":
        """Return the keys of one classifier. For one that takes `raw` vectors, no weighting counts."""
        settings, fitted = self.settings | {"classifier": spec}, dict(self.fitted)
        if raw:
            settings["encoding"] = _unweighted(self.settings["encoding"])
            fitted.pop(("weighting", None), None)
        return replace(self, settings=settings, fitted=fitted)

    def planned(self, stage: str, config: Mapping[str, Any], describer: str | None = None) -> str:
        """Return a key that needs no image: the config's data set and protocol stand for the inputs."""
        split = (config.get("evaluation"), config.get("model")) if STAGES[stage].learned else None
        return self.key(stage, config.get("dataset"), split, describer=describer)


def array_digests(arrays: Mapping[str, np.ndarray]) -> dict[str, str]:
    return {
        name: key_of(
            array.dtype.str, array.shape, hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
        )
        for name, array in arrays.items()
    }
