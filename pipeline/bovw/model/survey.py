"""What a recipe must know of its training images, for images that no audit has looked at."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bovw.imaging.reading.decoding import DEFAULT_MAX_SIZE, Source, decode, name_of
from bovw.model.bands import Bands, OtherChannels, common_alpha
from bovw.model.intensity import surveyed
from bovw.model.recipe import Recipe
from bovw.threads import in_threads

# If so many images from all over the list are plain 8-bit grey or RGB, the rest are not read for this.
_PROBES = 32


class _Found(NamedTuple):
    bands: Bands
    extent: np.ndarray | None
    alpha: str | None
    has_colour: bool


def adapted_to(recipe: Recipe, sources: Sequence[Source], workers: int) -> Recipe:
    """Return the recipe with the channels and the range of these images. Refuse one with other channels."""

    def survey(source: Source) -> _Found:
        picture = surveyed(partial(decode, source, DEFAULT_MAX_SIZE), recipe.sizes.pixels)
        return _Found(Bands.of(picture), picture.extent, picture.alpha, picture.has_colour)

    seen = sources[:: -(-len(sources) // _PROBES)]
    found = list(in_threads(survey, seen, workers))
    if any(own.bands.separate or own.extent is not None or own.alpha for own in found):
        seen, found = sources, list(in_threads(survey, sources, workers))
    readings = [own.alpha for own in found]
    alpha = common_alpha(readings)
    if recipe.sizes.alpha is None and not set(readings) <= {None, alpha}:
        return adapted_to(replace(recipe, sizes=replace(recipe.sizes, alpha=alpha)), sources, workers)
    bands = Bands.commonest(own.bands for own in found)
    for source, own in zip(seen, found, strict=True):
        if not bands.takes(own.bands):
            raise OtherChannels(name_of(source), bands.refusal(own.bands, "most of the images"))
    return recipe.adapted(bands, alpha, (own.extent for own in found), [own.has_colour for own in found])
