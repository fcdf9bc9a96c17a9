"""What each stage's result depends on, apart from the images: its settings, those upstream, and its code."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

from bovw.encoding.vocabulary import VOCABULARIES
from bovw.experiment.cache import key_of
from bovw.learning.kinds import CLASSIFIERS
from bovw.learning.tuning import Classifier
from bovw.model.plugins import Plugin
from bovw.model.recipe import Recipe
from bovw.specs import Spec, spec_of, values_of

LIBRARIES = ("numpy", "scipy", "numba", "pillow", "scikit-learn")

_PACKAGE = Path(__file__).parents[1]


@cache
def library_versions() -> dict[str, str]:
    import cv2

    return {"bovw": version("bovw"), **{name: version(name) for name in LIBRARIES}, "opencv": cv2.__version__}


@cache
def code_version(*parts: str) -> str:
    """A stage's version is a digest of its source, so that nobody has to remember to raise a number."""
    files = [
        file
        for part in ("jit", "simd", *parts)
        for pattern in (f"{part}.py", f"{part}/*.py")
        for file in _PACKAGE.glob(pattern)
    ]
    return key_of(
        [hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(files)], library_versions()
    )


@dataclass(frozen=True)
class Keys:
    recipe: Recipe
    seed: int

    @cached_property
    def _plain(self) -> Spec:
        return self.recipe.plain()

    def descriptors(self, feature: str) -> str:
        stages = *self.recipe.preprocess, self.recipe.features[feature]
        return key_of(
            code_version(
                "imaging",
                "features",
                "model/describer",
                "model/plugins",
                "encoding/channel",
                "encoding/pooling",
            ),
            [stage.version() for stage in stages if isinstance(stage, Plugin)],
            values_of(self.recipe.sizes),
            self._plain["preprocess"],
            self._plain["features"][feature],
        )

    def sample(self, feature: str) -> str:
        return key_of(self.descriptors(feature), code_version("experiment/tasks"), self.seed)

    def vocabulary(self, feature: str) -> str:
        if self.recipe.features[feature].whole_image:
            return self.descriptors(feature)
        code = code_version("encoding", "learning", "model/parts", "model/chain", "experiment/fitting")
        return key_of(
            self.sample(feature),
            code,
            self._plain["reduce"],
            spec_of(VOCABULARIES, self.recipe.vocabulary_of(feature)),
            (self.recipe.encoding.position, self.recipe.encoding.scale),
        )

    def codes(self, feature: str) -> str:
        return key_of(
            self.vocabulary(feature), self._plain["encoding"]["kind"], self.recipe.encoding.code_settings()
        )

    def vectors(self, raw: bool) -> str:
        codes = [self.codes(feature) for feature in self.recipe.features]
        return key_of(
            codes,
            code_version("encoding", "learning", "experiment/training"),
            self.recipe.encoding.layout,
            raw or self._plain["encoding"],
        )

    def classifier(self, classifier: Classifier) -> str:
        code = code_version("experiment/scoring")
        return key_of(self.vectors(classifier.raw), code, spec_of(CLASSIFIERS, classifier), self.seed)
