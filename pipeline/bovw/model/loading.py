"""Opening a saved model or chain, which is arrays and JSON and runs no code. See docs/formats.md."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array

from bovw.bundles import DamagedBundle, load_bundle
from bovw.encoding.channel import AnyChannel, WholeImageChannel
from bovw.encoding.histogram import NORMS
from bovw.encoding.vocabulary import MixtureVocabulary
from bovw.encoding.weighting import Weighting
from bovw.errors import InputError
from bovw.learning.classifiers.scorer import FEATURE_MAPS
from bovw.learning.clustering.mixture import Mixture
from bovw.learning.kernels.gram import KERNELS
from bovw.model import parts
from bovw.model.bands import Bands
from bovw.model.chain import Chain
from bovw.model.describer import Sizes
from bovw.model.model import Model
from bovw.model.recipe import Recipe
from bovw.model.seen import Seen
from bovw.plugins.plugin import MissingPlugin, Resolver, only
from bovw.specs import fill, values_of

Loaded = TypeVar("Loaded", Model, Chain)
Plugins = Mapping[str, Callable[..., Any]]

MAX_MODEL_BYTES = 16 * 2**30
_READING_OF_FORMAT_1 = {"alpha": "opacity", "profiles": False}
_TYPES = (np.uint16, np.int32, np.int64, np.float32, np.float64)
# The square of a value must fit in float32, and so must a projected descriptor's over a variance.
_LARGEST, _LARGEST_AXIS, _LEAST_VARIANCE = 1e18, 1e6, 1e-18


def model_file(path: str | PathLike) -> Path:
    path = Path(path).expanduser()
    return path / "model.npz" if path.is_dir() else path


def load(path: str | PathLike, plugins: Plugins | None = None) -> Model:
    """Open a saved model.

    Parameters
    ----------
    path : path-like
        A ``model.npz``, or the folder of a run.
    plugins : dict, optional
        The function or class of each plug-in that the model names. A file never imports code.

    Returns
    -------
    Model

    Examples
    --------
    >>> import bovw, numpy as np
    >>> images = np.random.default_rng(0).random((12, 64, 64))
    >>> bovw.Classifier("fast").fit(images, ["a", "b"] * 6).save("model.npz")
    >>> bovw.load("model.npz").classes
    ('a', 'b')
    """
    return _load(model_file(path), plugins, _model)


def load_chain(path: str | PathLike, plugins: Plugins | None = None) -> Chain:
    """Open a saved chain, or the chain of a saved model.

    Parameters
    ----------
    path : path-like
        What `Chain.save` or `BagOfWords.save` wrote, a ``model.npz``, or the folder of a run.
    plugins : dict, optional
        The function or class of each plug-in that the chain names. A file never imports code.

    Returns
    -------
    Chain

    Examples
    --------
    >>> import bovw, numpy as np
    >>> images = np.random.default_rng(0).random((6, 64, 64))
    >>> bovw.BagOfWords(16, encoding={"levels": 0}).fit(images).save("words.npz")
    >>> bovw.load_chain("words.npz").transform(images).shape
    (6, 16)
    """
    return _load(model_file(path), plugins, _chain)


def _load(
    path: Path, plugins: Plugins | None, assemble: Callable[[dict[str, Any], parts.Arrays, Resolver], Loaded]
) -> Loaded:
    try:
        header, arrays = load_bundle(path, max_bytes=MAX_MODEL_BYTES)
    except OSError as error:
        trial = not path.exists() and (path.parent / "result.json").exists()
        remedy = (
            f"bovw report {path.parent} makes it" if trial else "Give that of a run, or of a sweep's winner"
        )
        raise InputError(f"Cannot open the model {path}: {error.strerror}. {remedy}.") from error
    except DamagedBundle as error:
        raise InputError(
            f"{path} is damaged, or is not a bovw model ({error}). Copy model.npz again."
        ) from error
    if not isinstance(header, dict) or header.get("product") not in (parts.MODEL, parts.CHAIN):
        raise InputError(f"{path} is not a bovw model. Give the model.npz of a run.")
    if header["product"] == parts.CHAIN and assemble is _model:
        raise InputError(f"{path} holds a chain with no classifier. Open it with bovw.load_chain.")
    if header.get("format") not in range(1, parts.FORMAT + 1):
        raise InputError(
            f"{path} has model format {header.get('format')}, and this bovw reads 1 to {parts.FORMAT}. "
            "Upgrade bovw."
        )

    try:
        return assemble(header, arrays, only(plugins or {}, path))
    except MissingPlugin:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is not a valid bovw model ({error}). Copy model.npz again.") from error


def _chain(header: dict[str, Any], arrays: parts.Arrays, supplied: Resolver) -> Chain:
    """Kernels trust their arrays, so every type and shape is checked here."""
    for name, array in arrays.items():
        if name != "scorer.lift" and not name.startswith("seen."):
            _require(array.dtype in _TYPES and _within(array, _LARGEST), name)
    sizes = header["sizes"] | _READING_OF_FORMAT_1 if header["format"] == 1 else header["sizes"]
    recipe = Recipe.of(fill(Sizes, sizes, "sizes"), header["recipe"], supplied)
    recipe = replace(recipe, bands=fill(Bands, header.get("bands", {}), "bands"))
    channels = {
        name: _channel(recipe, name, parts.under(f"channel{index}", arrays))
        for index, name in enumerate(recipe.describers)
    }
    stored = parts.under("weighting", arrays)
    chain = Chain(recipe, channels, Weighting(**stored) if stored else None)
    if chain.weighting:
        _check_weighting(chain.weighting, _edges(chain))
    return chain


def _model(header: dict[str, Any], arrays: parts.Arrays, supplied: Resolver) -> Model:
    seen = parts.under("seen", arrays)
    model = Model(
        _chain(header, arrays, supplied),
        parts.scorer_from(parts.under("scorer", arrays)),
        tuple(header["classes"]),
        str(header["classifier"]),
        Seen.from_arrays(seen) if seen else None,
    )
    _require(len(model.classes) >= 2 and all(isinstance(name, str) for name in model.classes), "classes")
    _require(len(set(model.classes)) == len(model.classes), "classes")
    _check_scorer(model, int(_edges(model.chain)[-1]))
    return model


def _edges(chain: Chain) -> np.ndarray:
    return np.cumsum([0, *(length for own in chain.channels.values() for length in own.block_lengths())])


def _channel(recipe: Recipe, name: str, arrays: parts.Arrays) -> AnyChannel:
    if recipe.describers[name].extractor.whole_image:
        _require(arrays["length"].tolist() == recipe.describers[name].length, name)
        return WholeImageChannel(int(arrays["length"]))
    channel = parts.channel_from(arrays, recipe.encoding)
    codebook, projection, length = channel.codebook, channel.projection, recipe.describers[name].length
    words, word_length = codebook.means.shape
    kept = len(projection.axes) if projection else length
    appended = recipe.word_length(name) - recipe.reduce.length(length)
    _require((words, word_length) == (recipe.vocabulary_of(name).size, kept + appended), "the vocabulary")
    if projection:
        _require(
            projection.mean.shape == (length,) and projection.axes.shape == (kept, length), "the projection"
        )
        _require(_within(projection.axes, _LARGEST_AXIS), "the projection")
    _require(
        isinstance(codebook, Mixture) == isinstance(recipe.vocabulary, MixtureVocabulary), "the vocabulary"
    )
    if isinstance(codebook, Mixture) and isinstance(recipe.vocabulary, MixtureVocabulary):
        full = (word_length,) if recipe.vocabulary.covariance == "full" else ()
        _require(
            codebook.weights.shape == (words,) and codebook.covariances.shape == (words, word_length, *full),
            "the mixture",
        )
        _require(_within(codebook.weights, 1), "the mixture")
        spreads = np.linalg.eigvalsh(codebook.covariances) if full else codebook.covariances
        _require((codebook.weights > 0).all() and (spreads > _LEAST_VARIANCE).all(), "the mixture")
    return channel


def _check_weighting(weighting: Weighting, edges: np.ndarray) -> None:
    _require(np.array_equal(weighting.edges, edges), "the blocks")
    _require(weighting.norms.shape == weighting.shares.shape == (len(edges) - 1,), "the blocks")
    _require(np.isin(weighting.norms, range(len(NORMS))).all() and (weighting.shares >= 0).all(), "the norms")
    _require(weighting.idf.shape in ((0,), (edges[-1],)) and (weighting.idf > 0).all(), "the IDF")
    types = [array.dtype for array in values_of(weighting).values()]
    _require(types == [np.int64, np.int64, np.float64, np.float32], "the weighting")


def _check_scorer(model: Model, length: int) -> None:
    scorer, support, signed = model.scorer, model.scorer.support, model.chain.recipe.encoding.signed
    _require(scorer.inverse_temperature > 0 and scorer.gamma >= 0, "the calibration")
    _require(not signed or scorer.feature_map in ("linear", "rbf", "presence", "squares"), "the kernel")
    if (knots := scorer.knots) is not None:
        inputs = knots.size
        _require(scorer.feature_map == "table" and support is None and knots.dtype == np.float32, "the knots")
        _require(knots.ndim == 2 and len(knots) == length and 2 * length <= inputs < 2**31, "the knots")
        _require(not knots[:, 0].any() and (knots[:, 1:] >= knots[:, :-1]).all(), "the knots")
    elif support is None:
        inputs = FEATURE_MAPS[scorer.feature_map](csr_array((1, length), dtype=np.float32)).shape[1]
    else:
        inputs = support.shape[0]
        _require(scorer.feature_map in KERNELS and support.shape[1:] == (length,), "the support vectors")
        _require(
            support.dtype == np.float32 and isinstance(support, np.ndarray) == signed, "the support vectors"
        )
        if isinstance(support, csr_array):
            support.check_format(full_check=True)
            _require(support.has_canonical_format, "the support vectors")
    _require(
        scorer.weights.shape == (inputs, len(model.classes)) and scorer.bias.shape == (len(model.classes),),
        "the weights",
    )


def _within(array: np.ndarray, bound: float) -> bool:
    """NaN is within no bound."""
    return bool(-bound <= array.min(initial=0) and array.max(initial=0) <= bound)


def _require(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} does not fit the rest")
