"""The fitted chain from a picture to its vector."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bovw.encoding.channel import AnyChannel
from bovw.imaging.reading.decoding import Picture
from bovw.learning.linalg.matrices import Matrix, matrix_of
from bovw.model.memory import room_for
from bovw.model.recipe import Recipe


@dataclass(frozen=True)
class Chain:
    recipe: Recipe
    #: One for each of the recipe's describers, in its order.
    channels: dict[str, AnyChannel]

    def codes(self, picture: Picture) -> list[np.ndarray]:
        with room_for(self.recipe, picture):
            return [
                channel.code(self.recipe.describers[name](picture)) for name, channel in self.channels.items()
            ]

    def vectors(self, images: Iterable[Sequence[np.ndarray]]) -> Matrix:
        """Return one raw vector for each image's codes."""
        return matrix_of(map(self._vector, images), sparse=not self.recipe.encoding.signed)

    def _vector(self, codes: Sequence[np.ndarray]) -> np.ndarray:
        parts = [channel.vector(code) for channel, code in zip(self.channels.values(), codes, strict=True)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
