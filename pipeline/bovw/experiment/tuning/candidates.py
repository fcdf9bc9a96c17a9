"""What tuning may choose, and how a choice becomes a config."""

from collections.abc import Container
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bovw.config.settings import Config
from bovw.features.dense.grid import GridExtractor
from bovw.features.kinds import EXTRACTORS
from bovw.model.describer import Sizes
from bovw.specs import Spec, keys_of


class Kind(NamedTuple):
    #: Kinds of one family see alike, so that one that does well speaks for the others.
    family: str
    #: What it tends to add, by cross-validation on scenes, objects, groceries and aerial pictures.
    promise: float
    spec: Spec


_COARSE = [1, 0.707, 0.5, 0.354, 0.25]
# Each gets a small vocabulary of its own, as many small ones beat one large one.
KINDS = {
    "dense_sift": Kind("edges", 1.0, {"kind": "dense_sift", "flat": 0.008}),
    "broad_sift": Kind("edges", 0.35, {"kind": "dense_sift", "bin_size": 8, "scales": _COARSE, "blur": 0.6}),
    "fine_sift": Kind(
        "edges", 0.3, {"kind": "dense_sift", "step": 12, "bin_size": 8, "scales": [2, 1.414], "blur": 0.6}
    ),
    "coarse_ridges": Kind(
        "ridges", 1.0, {"kind": "ridge_sift", "step": 4, "scales": [*_COARSE[1:], 0.177], "blur": 0.7}
    ),
    "fine_ridges": Kind("ridges", 0.45, {"kind": "ridge_sift", "scales": _COARSE[:3], "blur": 0.7}),
    "broad_ridges": Kind("ridges", 0.4, {"kind": "ridge_sift", "step": 4, "bin_size": 8}),
    "patches": Kind("texture", 0.7, {"kind": "patches"}),
    "binary_patterns": Kind("texture", 0.7, {"kind": "binary_patterns"}),
    "coarse_patches": Kind(
        "texture", 0.2, {"kind": "patches", "step": 3, "scales": [0.707, 0.354], "side": 7}
    ),
    "filter_bank": Kind("texture", 0.4, {"kind": "filter_bank"}),
    "color_patches": Kind(
        "colour", 1.0, {"kind": "color_patches", "step": 4, "scales": [1, 0.5], "side": 3, "flat": 0.06}
    ),
    "color_stats": Kind("colour", 0.9, {"kind": "color_stats", "step": 4, "scales": _COARSE[2:]}),
    "coarse_colors": Kind(
        "colour", 0.8, {"kind": "color_patches", "step": 1, "scales": [0.25, 0.125], "side": 3, "flat": 0.2}
    ),
    "color_sift": Kind(
        "colour", 0.7, {"kind": "color_sift", "step": 6, "scales": _COARSE[2:], "flat": 0.008}
    ),
    "broad_colors": Kind("colour", 0.25, {"kind": "color_patches"}),
    "fine_color_stats": Kind(
        "colour", 0.2, {"kind": "color_stats", "step": 6, "bin_size": 2, "scales": [1, 0.5]}
    ),
    "color": Kind("colour", 0.3, {"kind": "color", "step": 1}),
}
#: The words that an encoding starts with.
WORDS = {"fisher": 32, "vlad": 64, "histogram": 512, "soft": 512}
_SAMPLES_PER_GAUSSIAN, _LEAST_SAMPLES = 250, 20_000
GRID_KEYS = "encoding.grids", "encoding.levels"
SIZE_KEYS = "dataset.max_size", "dataset.min_size"
_SIGNED = "fisher", "vlad"
_SECTIONS = ("reduce", "vocabulary", "encoding")


@dataclass(frozen=True)
class Candidate:
    """Kinds of features, and the settings that all of them share."""

    kinds: tuple[str, ...]
    encoding: str = "fisher"
    words: int = WORDS["fisher"]
    components: int = 45
    grids: tuple[str, ...] = ("1x1", "3x1", "2x2")
    #: The longest side at which a usual image is described. None leaves the default sizes.
    side: int | None = None
    mirror: bool = False
    rotations: int = 1
    #: The steps of the grids are divided by this.
    density: float = 1.0
    #: Whether descriptors get their position and their scale appended, as far as the encoding does that.
    position: bool = True
    scale: bool = True
    #: For Fisher vectors and VLAD.
    intra: bool = True

    def only(self, *kinds: str) -> "Candidate":
        return replace(self, kinds=kinds)


class Frame:
    """The user's config. What it sets is held fixed, and a candidate fills in the rest."""

    def __init__(self, config: Config, chosen: Container[str], sizes: np.ndarray) -> None:
        """`chosen` has the groups that the user chose in, and `sizes` the images' widths and heights."""
        self.config, self._plain = config, config.plain()
        self.usual_side = int(np.median(sizes.max(axis=1)))
        default = Config.of({"encoding": self._plain["encoding"]["kind"]}).plain()
        self.held = {f"{group}.kind" for group in _SECTIONS if group in chosen}
        for section in ("dataset", *_SECTIONS):
            for name, value in self._plain[section].items():
                if f"{section}.{name}" in config.asked or value != default[section].get(name):
                    self.held.add(f"{section}.{name}")
        for section in ("features", "classifiers"):
            if section in chosen or any(key.startswith(f"{section}.") for key in config.asked):
                self.held.add(section)
        if "experiment" in chosen:  # A recipe may set keys of its features without choosing them.
            self.held.add("features")
        if all(extractor.whole_image for extractor in config.recipe.features.values()):  # It has no words.
            self.held |= {f"{section}.{name}" for section in _SECTIONS for name in self._plain[section]}

    def config_of(self, candidate: Candidate, ridge: bool = False) -> Config:
        """With `ridge`, that classifier joins naive Bayes and the SVM."""
        plain: Spec = deepcopy(self._plain) | {section: {} for section in _SECTIONS}
        settings = self._settings(candidate)
        settings |= {key: self._value(key) for key in self.held if "." in key}
        for key, value in settings.items():
            section, _, name = key.partition(".")
            plain[section][name] = value
        if plain["reduce"].get("kind") == "none":
            plain["reduce"] = {"kind": "none"}
        if "features" in self.held:
            plain["features"] = {name: plain["features"][name] for name in candidate.kinds}
        else:
            plain["features"] = {name: _viewed(KINDS[name].spec, candidate) for name in candidate.kinds}
        if "classifiers" not in self.held:
            if candidate.encoding in _SIGNED:  # Smoothing hardly moves the counts of signs.
                plain["classifiers"]["naive_bayes"]["smoothing"] = 1
            if ridge:
                plain["classifiers"]["ridge"] = {"kind": "ridge"}
        return replace(Config.of(plain), asked=self.config.asked)

    def _value(self, key: str) -> object:
        section, _, name = key.partition(".")
        return self._plain[section][name]

    def _settings(self, candidate: Candidate) -> Spec:
        settings: Spec = {
            "encoding.kind": candidate.encoding,
            "encoding.grids": candidate.grids,
            "vocabulary.size": candidate.words,
            "reduce.size": candidate.components,
        }
        if candidate.encoding == "fisher" and "vocabulary.size" not in self.held:
            settings["vocabulary.samples"] = max(_LEAST_SAMPLES, _SAMPLES_PER_GAUSSIAN * candidate.words)
        settings |= {f"encoding.{key}": 0 for key in ("position", "scale") if not getattr(candidate, key)}
        if not candidate.intra and candidate.encoding in _SIGNED:
            settings["encoding.intra"] = False
        if (side := candidate.side) and self.held.isdisjoint(SIZE_KEYS):
            enlarged = side > self.usual_side
            settings["dataset.min_size"] = side if enlarged else min(side, Sizes.min_size)
            settings["dataset.max_size"] = max(side, Sizes.max_size) if enlarged else side
        return settings


def _viewed(spec: Spec, candidate: Candidate) -> Spec:
    """Give a kind the candidate's mirror, rotations and density, as far as it has such settings."""
    schema = EXTRACTORS[spec["kind"]]
    step = spec.get("step", keys_of(schema)["step"]) / candidate.density
    if not issubclass(schema, GridExtractor):
        return spec | {"step": max(1, round(step))}
    # Each turned view has a grid of its own, so the grids may be sparser.
    step *= 2 if candidate.rotations > 1 else 1
    return spec | {"step": max(1, round(step)), "mirror": candidate.mirror, "rotations": candidate.rotations}
