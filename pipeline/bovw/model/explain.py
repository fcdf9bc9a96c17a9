"""Where in an image a model finds the evidence for a class.

A histogram's score is a sum over its bins under every kernel but RBF, and a bin is a sum over descriptors,
so each descriptor has its own part of the score. Other models are scored again without each region in turn.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bovw.encoding.channel import AnyChannel, Channel, Described
from bovw.encoding.histogram import Histogram
from bovw.encoding.pooling import cells_of, fractions
from bovw.errors import check_choice
from bovw.imaging.reading.decoding import Picture, Source
from bovw.learning.classifiers.calibration import probabilities
from bovw.learning.classifiers.scorer import Scorer
from bovw.learning.linalg.matrices import Matrix
from bovw.model.chain import Chain
from bovw.model.describer import Describer
from bovw.model.evidence import column_evidence

_REGIONS_PER_SIDE = 8
# A descriptor reaches 6σ from its centre. A Gaussian of this many σ lies mostly within that.
_SPREAD = 3.0
# Red speaks for the class and blue against it.
_FOR, _AGAINST = np.array([230, 40, 20]), np.array([20, 90, 230])


@dataclass(frozen=True)
class Explanation:
    """The evidence for one class in one image, as `Model.explain` gives it.

    Attributes
    ----------
    label : str
        The class.
    score, confidence : float
        Its score, and its calibrated probability.
    image : (h, w, 3) ndarray
        The image as the model read it, as RGB in [0, 1].
    heat : (h, w) ndarray
        Each pixel's evidence for the class, in the units of the score.
    bias : float
        The part of the score that every image gets.
    exact : bool
        Whether ``heat.sum() + bias`` is the score.

    Examples
    --------
    >>> import bovw, numpy as np
    >>> images = np.random.default_rng(0).random((12, 64, 64))
    >>> found = bovw.Classifier("fast").fit(images, ["a", "b"] * 6).model_.explain(images[0], "b")
    >>> found.label, found.exact, found.overlay().shape
    ('b', True, (192, 192, 3))
    """

    label: str
    score: float
    confidence: float
    image: np.ndarray
    heat: np.ndarray
    bias: float
    exact: bool

    def overlay(self) -> np.ndarray:
        """Draw the heat over the grey image: red for the class, and blue against it.

        Returns
        -------
        picture : (h, w, 3) ndarray of uint8
        """
        strength = 0.75 * np.abs(self.heat[..., None]) / (np.abs(self.heat).max() or 1)
        grey = 50 + 190 * self.image.mean(axis=2, keepdims=True)
        colour = np.where(self.heat[..., None] > 0, _FOR, _AGAINST)
        return (grey + strength * (colour - grey)).round().astype(np.uint8)


def explain(
    chain: Chain, scorer: Scorer, classes: tuple[str, ...], source: Source, label: str | None
) -> Explanation:
    if label is not None:
        check_choice("The class", label, classes)
    picture = chain.recipe.read(source)
    described = [describer(picture) for describer in chain.recipe.describers.values()]
    channels = list(chain.channels.values())
    raw = chain.vectors([[channel.code(own) for channel, own in zip(channels, described, strict=True)]])
    scores = scorer(chain.weighted(raw))
    column = int(scores.argmax()) if label is None else classes.index(label)
    image = picture.array(colour=True, min_size=chain.recipe.sizes.least)
    score, bias = float(scores[0, column]), float(scorer.bias[column])
    heat = _summed_evidence(chain, scorer, raw, described, column, image.shape[:2])
    # An encoder's bins need not be sums over descriptors. Then the parts do not add up.
    exact = heat is not None and abs(heat.sum() + bias - score) <= 1e-3 * (np.abs(heat).sum() + abs(bias))
    if heat is None or not exact:
        losses = score - scorer(chain.weighted(_without_regions(chain, picture, described)))[:, column]
        heat = _smooth(losses.reshape(_REGIONS_PER_SIDE, -1), image.shape[:2])
    confidence = float(probabilities(scores, scorer.inverse_temperature)[0, column])
    return Explanation(classes[column], score, confidence, image, heat, bias, bool(exact))


def _summed_evidence(
    chain: Chain, scorer: Scorer, raw: Matrix, described: list[Described], column: int, shape: tuple[int, ...]
) -> np.ndarray | None:
    """Spread each descriptor's part of the score over its patch, if the model is one of histograms."""
    channels = chain.channels.values()
    counting = [own for own in channels if isinstance(own, Channel) and isinstance(own.encoder, Histogram)]
    if len(counting) < len(channels) or scorer.feature_map == "rbf":
        return None
    evidence = column_evidence(scorer, chain.weighted(raw), column)
    per_count = evidence / np.maximum(raw.sum(axis=0, dtype=np.float64), np.finfo(np.float64).tiny)
    ends = np.cumsum([sum(channel.block_lengths()) for channel in counting])
    heat = np.zeros(shape)
    for channel, own, worth in zip(counting, described, np.split(per_count, ends[:-1]), strict=True):
        heat += _spread(_descriptor_evidence(channel, own, worth), own, shape)
    return heat


def _descriptor_evidence(channel: Channel, described: Described, per_count: np.ndarray) -> np.ndarray:
    """Give each descriptor what its counts are worth, from the worth of one count in each bin."""
    assert isinstance(channel.encoder, Histogram)
    rows, words, weights = channel.encoder.assignments(channel.rows(described), channel.codebook)
    bins = cells_of(described.places, channel.encoder.layout)[rows] * channel.words + words[:, None]
    return np.bincount(rows, weights * per_count[bins].sum(axis=1), len(described.places))


def _spread(evidence: np.ndarray, described: Described, shape: tuple[int, ...]) -> np.ndarray:
    """Blur each descriptor's evidence over its patch. A mirrored border loses none of it."""
    x, y = (fractions(described.places) * shape[::-1]).astype(np.intp).T
    sigmas = np.clip(_SPREAD * described.scales / described.side, 1 / max(shape), 1 / 8) * max(shape)
    half_octaves = np.round(2 * np.log2(sigmas))
    heat = np.zeros(shape)
    for level in np.unique(half_octaves).tolist():
        points, own = np.zeros(shape), half_octaves == level
        np.add.at(points, (y[own], x[own]), evidence[own])
        heat += cv2.GaussianBlur(points, (0, 0), 2 ** (level / 2), borderType=cv2.BORDER_REFLECT)
    return heat


def _without_regions(chain: Chain, picture: Picture, described: list[Described]) -> Matrix:
    kinds = list(zip(chain.channels.values(), chain.recipe.describers.values(), described, strict=True))
    regions = np.ndindex(_REGIONS_PER_SIDE, _REGIONS_PER_SIDE)
    codes = ([_code_without(region, picture, *kind) for kind in kinds] for region in regions)
    return chain.vectors(codes)


def _code_without(
    region: tuple[int, ...], picture: Picture, channel: AnyChannel, describer: Describer, described: Described
) -> np.ndarray:
    """Leave out the descriptors centred in a region. For whole-image features, paint it the mean colour."""
    if isinstance(channel, Channel):
        kept = (np.floor(fractions(described.places) * _REGIONS_PER_SIDE) != region[::-1]).any(axis=1)
        return channel.code(Described.unpack(described.packed(kept)))
    pixels = picture.pixels.copy()
    area = (
        slice(at * side // _REGIONS_PER_SIDE, (at + 1) * side // _REGIONS_PER_SIDE)
        for at, side in zip(region, pixels.shape, strict=False)
    )
    pixels[tuple(area)] = pixels.mean(axis=(0, 1))
    return channel.code(describer(replace(picture, pixels=pixels)))


def _smooth(losses: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Share each region's loss among its pixels."""
    return cv2.resize(losses.astype(np.float64), (shape[1], shape[0])) * (losses.size / (shape[0] * shape[1]))
