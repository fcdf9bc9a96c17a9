"""What each stage's result depends on: its settings, those upstream, the code, and what was fitted.

`Keys` holds what is known before a run. The same settings need not fit the same arrays twice, as another CPU
rounds otherwise, so whatever is computed with a fitted part also has that part's `array_digests` in its key.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from bovw.encoding.encoder import Encoder
from bovw.encoding.vocabulary import VOCABULARIES
from bovw.execution.cache import key_of
from bovw.learning.classifiers.kinds import CLASSIFIERS
from bovw.learning.classifiers.tuning import Classifier
from bovw.model.recipe import Recipe
from bovw.plugins.plugin import Plugin
from bovw.specs import Spec, spec_of, values_of

#: Those that can change a result. One that is not installed has changed none.
LIBRARIES = (
    *("numpy", "scipy", "numba", "llvmlite", "scikit-learn"),
    *("pillow", "pillow-heif", "simplejpeg", "tifffile", "imagecodecs", "pydicom"),
)

_PACKAGE = Path(__file__).parents[1]
# These only show results. All other source counts, wherever it lies.
_PRESENTATION = ("cli", "report")


@cache
def library_versions() -> dict[str, str]:
    import cv2

    found = {"bovw": version("bovw")}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found | {"opencv": cv2.__version__}


@cache
def code_version() -> str:
    """A digest of the source and the libraries, so that nobody has to remember to raise a number."""
    sources = {
        name.as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in _PACKAGE.rglob("*.py")
        if (name := file.relative_to(_PACKAGE)).parts[0] not in _PRESENTATION and file.is_file()
    }
    return key_of(sources, library_versions())


def array_digests(arrays: Mapping[str, np.ndarray]) -> dict[str, str]:
    return {
        name: key_of(
            array.dtype.str, array.shape, hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
        )
        for name, array in arrays.items()
    }


@dataclass(frozen=True)
class Keys:
    recipe: Recipe
    seed: int

    @cached_property
    def _plain(self) -> Spec:
        return self.recipe.plain()

    def descriptors(self, name: str) -> str:
        describer = self.recipe.describers[name]
        stages = *self.recipe.preprocess, describer.extractor
        return key_of(
            code_version(),
            [(stage.version(), stage.libraries()) for stage in stages if isinstance(stage, Plugin)],
            values_of(self.recipe.sizes),
            self._plain["preprocess"],
            self._plain["features"][describer.feature],
            describer.channels,
        )

    def sample(self, name: str) -> str:
        return key_of(self.descriptors(name), self.seed)

    def vocabulary(self, name: str) -> str:
        if self.recipe.describers[name].extractor.whole_image:
            return self.descriptors(name)
        return key_of(
            self.sample(name),
            self._plain["reduce"],
            spec_of(VOCABULARIES, self.recipe.vocabulary_of(name)),
            (self.recipe.encoding.position, self.recipe.encoding.scale),
        )

    def codes(self, name: str) -> str:
        return key_of(
            self.vocabulary(name), self._plain["encoding"]["kind"], self.recipe.encoding.code_settings()
        )

    def vectors(self, raw: bool) -> str:
        codes, encoding = [self.codes(name) for name in self.recipe.describers], self.recipe.encoding
        return key_of(
            codes,
            encoding.layout,
            Encoder.code_settings(encoding) if raw else self._plain["encoding"],
        )

    def classifier(self, classifier: Classifier) -> str:
        return key_of(self.vectors(classifier.raw), spec_of(CLASSIFIERS, classifier), self.seed)
