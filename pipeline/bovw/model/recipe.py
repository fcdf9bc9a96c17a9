"""The settings of the chain from a picture to its vector, as typed stages and as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from bovw.encoding.encoder import Encoder
from bovw.encoding.kinds import ENCODERS
from bovw.encoding.reduction import REDUCTIONS, PcaReduction, Reduction
from bovw.encoding.vocabulary import VOCABULARIES, Vocabulary
from bovw.errors import InputError
from bovw.features.dense.grid import GridExtractor
from bovw.features.extractor import Extractor
from bovw.features.kinds import EXTRACTORS
from bovw.imaging.reading.decoding import Picture, Source, decode, name_of
from bovw.imaging.stages import STAGES
from bovw.model.bands import Bands, OtherChannels
from bovw.model.describer import Describer, Sizes
from bovw.model.intensity import common_range
from bovw.plugins.plugin import Plugin, Resolver, import_plugin, is_plugin
from bovw.specs import Spec, build, named_specs, section, spec_of

Stage = TypeVar("Stage")

# With a smaller share of images in colour, the data set counts as grey.
_LEAST_COLOURED = 0.02


@dataclass(frozen=True)
class Recipe:
    sizes: Sizes
    preprocess: tuple[Any, ...]
    features: dict[str, Extractor | Plugin]
    reduce: Reduction
    vocabulary: Vocabulary
    encoding: Encoder
    #: The images tell these, and `adapted` sets them.
    bands: Bands = field(default_factory=Bands)

    @classmethod
    def of(cls, sizes: Sizes, plain: Mapping[str, Any], resolve: Resolver = import_plugin) -> "Recipe":
        """Check the five sections of `plain`, and fill in what they leave to the defaults."""
        preprocess = tuple(
            _stage(STAGES, spec, f"preprocess.{index}", resolve)
            for index, spec in enumerate(named_specs(plain.get("preprocess") or [], "preprocess").values())
        )
        features = {
            name: _stage(EXTRACTORS, spec, f"features.{name}", resolve)
            for name, spec in named_specs(plain.get("features") or "dense_sift", "features").items()
        }
        encoding = build(ENCODERS, section(plain, "encoding", "histogram"), "encoding")
        reduce = build(REDUCTIONS, section(plain, "reduce", "pca"), "reduce")
        if isinstance(reduce, PcaReduction):
            whiten = encoding.default_whiten if reduce.whiten is None else reduce.whiten
            reduce = replace(reduce, size=reduce.size or encoding.default_components, whiten=whiten)
        wanted = section(plain, "vocabulary", encoding.vocabularies[0])
        if wanted.get("size") in (None, "auto"):
            wanted["size"] = encoding.default_words
        return cls(sizes, preprocess, features, reduce, build(VOCABULARIES, wanted, "vocabulary"), encoding)

    def __post_init__(self) -> None:
        encoding, vocabulary = (
            spec_of(ENCODERS, self.encoding)["kind"],
            spec_of(VOCABULARIES, self.vocabulary)["kind"],
        )
        if vocabulary not in self.encoding.vocabularies:
            raise InputError(
                f"encoding={encoding} cannot use vocabulary={vocabulary}. "
                f"Set vocabulary={self.encoding.vocabularies[0]}."
            )
        self.encoding.check(self.vocabulary)

    def adapted(
        self, bands: Bands, alpha: str | None, extents: Iterable[np.ndarray | None], coloured: Sequence[bool]
    ) -> "Recipe":
        """Return the recipe for such training images. A range or a reading of alpha that is set is kept."""
        sizes, wanted = self.sizes, (None, "colour" if has_colour(coloured) else "grey")
        sizes = replace(sizes, range=sizes.range or common_range(extents, bands), alpha=sizes.alpha or alpha)
        features = {
            name: own
            for name, own in self.features.items()
            if not isinstance(own, GridExtractor) or own.only in wanted
        }
        return replace(self, sizes=sizes, bands=bands, features=features or self.features)

    def read(self, source: Source) -> Picture:
        """Decode an image as the training images were, and refuse one with other channels."""
        picture = decode(source, self.sizes.max_size, pixels=self.sizes.pixels)
        if not self.bands.takes(own := Bands.of(picture)):
            raise OtherChannels(name_of(source), self.bands.refusal(own))
        return picture

    def plain(self) -> Spec:
        return {
            "preprocess": [_spec(STAGES, stage) for stage in self.preprocess],
            "features": {name: _spec(EXTRACTORS, extractor) for name, extractor in self.features.items()},
            "reduce": spec_of(REDUCTIONS, self.reduce),
            "vocabulary": spec_of(VOCABULARIES, self.vocabulary),
            "encoding": spec_of(ENCODERS, self.encoding),
        }

    @cached_property
    def describers(self) -> dict[str, Describer]:
        """One for each kind of features, or for each kind and separate channel. Each has its vocabulary."""
        describers = [
            Describer(self.sizes, self.preprocess, extractor, feature, channels)
            for feature, extractor in self.features.items()
            for channels in (self.bands.groups(extractor.colour) if self.bands.separate else [()])
        ]
        return {describer.name: describer for describer in describers}

    def plugin_versions(self) -> list[str]:
        return [
            stage.version()
            for stage in (*self.preprocess, *self.features.values())
            if isinstance(stage, Plugin)
        ]

    def vocabulary_of(self, name: str) -> Vocabulary:
        """The settings of one describer's vocabulary."""
        words, minor = self.vocabulary.words, self.vocabulary.minor_size
        is_first = self.describers[name].feature == next(iter(self.features))
        size = words if minor is None or is_first else min(words, minor)
        return replace(self.vocabulary, size=size, minor_size=None)

    def word_length(self, name: str) -> int:
        """The number of values in a word of one describer's vocabulary."""
        return self.reduce.length(self.describers[name].length) + self.encoding.appended

    @property
    def block_count(self) -> int:
        """A block of the vector is one grid of one describer."""
        grids = len(self.encoding.layout)
        return sum(1 if own.extractor.whole_image else grids for own in self.describers.values())

    @property
    def is_blended(self) -> bool:
        return self.encoding.blend and self.block_count > 1

    def vector_length(self) -> int:
        cells, values = self.encoding.cell_count, self.encoding.values_per_word
        return sum(
            describer.length
            if describer.extractor.whole_image
            else cells * self.vocabulary_of(name).words * values(self.word_length(name))
            for name, describer in self.describers.items()
        )


def has_colour(coloured: Sequence[bool]) -> bool:
    """Whether a data set counts as one in colour, if these of its images are."""
    return sum(coloured) >= _LEAST_COLOURED * len(coloured)


def _stage(table: Mapping[str, type[Stage]], spec: Spec, where: str, resolve: Resolver) -> Stage | Plugin:
    return Plugin.of(spec, resolve) if is_plugin(spec) else build(table, spec, where)


def _spec(table: Mapping[str, type], stage: Any) -> Spec:
    return stage.spec() if isinstance(stage, Plugin) else spec_of(table, stage)
