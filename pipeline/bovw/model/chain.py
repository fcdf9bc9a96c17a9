"""The fitted chain from a picture to its vector."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import scipy.sparse

from bovw.bundles import save_bundle
from bovw.encoding.channel import AnyChannel
from bovw.encoding.weighting import Weighting
from bovw.imaging.reading.decoding import Picture, Source, UnreadableImage
from bovw.learning.linalg.matrices import Matrix, matrix_of
from bovw.model import parts
from bovw.model.memory import room_for
from bovw.model.recipe import Recipe
from bovw.model.sources import Images, as_sources
from bovw.specs import values_of
from bovw.threads import blocks, core_count, in_threads

Result = TypeVar("Result")
#: Why some images of a batch cannot be read, by their places in it.
Errors = dict[int, UnreadableImage]

_BATCH = 32


@dataclass(frozen=True)
class Chain:
    """All that turns an image into a vector, with no classifier: descriptors, words, encoding, weighting.

    Get one from `Model.chain`, from `BagOfWords.chain_`, which needs no labels, or from `load_chain`. Any
    number of threads may share it.

    Attributes
    ----------
    recipe : Recipe
        Its settings.
    channels : dict
        The projection and the vocabulary of each kind of features, or of each kind and separate channel.
    weighting : Weighting or None
        TF-IDF, norms and each grid's weight. With None, vectors stay raw, as naive Bayes takes them.

    Examples
    --------
    >>> import bovw, numpy as np
    >>> images = np.random.default_rng(0).random((6, 64, 64))
    >>> chain = bovw.BagOfWords(16, encoding={"levels": 1}).fit(images).chain_
    >>> chain.transform(images[:2]).shape  # 16 words in 1 + 4 cells
    (2, 80)
    """

    recipe: Recipe
    channels: dict[str, AnyChannel]
    weighting: Weighting | None = None

    def transform(self, images: Images, *, sparse: bool = False, workers: int | None = None) -> Matrix:
        """Return one vector per image. An image that gives no descriptor gets zeros.

        Parameters
        ----------
        images : sequence of path, bytes, ndarray or Pillow image
            One image counts as a list of one.
        sparse : bool, optional
            Return a SciPy CSR array, which suits histograms.
        workers : int, optional
            Threads; by default one per core.

        Returns
        -------
        vectors : (n_images, n_features) ndarray or csr_array of float32
        """

        def weigh(raw: Matrix, errors: Errors) -> Matrix:
            for error in errors.values():
                raise error
            rows = self.weighted(raw)
            if sparse:
                return scipy.sparse.csr_array(rows)
            return rows if isinstance(rows, np.ndarray) else rows.toarray()

        none = np.empty((0, self.recipe.vector_length()), np.float32)
        batches = self.over_batches(weigh, as_sources(images, self.recipe.bands), workers)
        if sparse:
            return scipy.sparse.vstack([scipy.sparse.csr_array(none), *batches], format="csr")
        return np.concatenate([none, *batches])

    def save(self, path: str | PathLike) -> None:
        """Write the file that `load_chain` reads.

        Parameters
        ----------
        path : path-like
            The file, such as ``words.npz``.
        """
        save_bundle(Path(path).expanduser(), *self.stored(parts.CHAIN))

    def stored(self, product: str) -> tuple[dict[str, Any], parts.Arrays]:
        """The header and the arrays that a file holds of it.

        :meta private:
        """
        header = {
            "product": product,
            "format": parts.FORMAT,
            "sizes": values_of(self.recipe.sizes),
            "bands": values_of(self.recipe.bands),
            "recipe": self.recipe.plain(),
        }
        arrays = parts.within("weighting", values_of(self.weighting)) if self.weighting else {}
        for index, channel in enumerate(self.channels.values()):
            arrays |= parts.within(f"channel{index}", parts.channel_arrays(channel))
        return header, arrays

    def over_batches(
        self, function: Callable[[Matrix, Errors], Result], sources: Sequence[Source], workers: int | None
    ) -> Iterator[Result]:
        """Map over the raw vectors of batches of images. One that cannot be read has a row of zeros.

        :meta private:
        """

        def work(batch: slice) -> Result:
            errors: Errors = {}

            # One at a time, since an image's codes can be far larger than its vector.
            def vector(index: int, source: Source) -> np.ndarray:
                try:
                    return self._vector(self.codes(self.recipe.read(source)))
                except UnreadableImage as error:
                    errors[index] = error
                    return np.zeros(self.recipe.vector_length(), np.float32)

            vectors = (vector(index, source) for index, source in enumerate(sources[batch]))
            return function(matrix_of(vectors, sparse=not self.recipe.encoding.signed), errors)

        workers = (workers or core_count()) if len(sources) > 1 else 1
        size = max(1, min(_BATCH, -(-len(sources) // workers)))
        return in_threads(work, blocks(len(sources), size), workers)

    def codes(self, picture: Picture) -> list[np.ndarray]:
        """Each describer's compact encoding of a picture.

        :meta private:
        """
        with room_for(self.recipe, picture):
            return [
                channel.code(self.recipe.describers[name](picture)) for name, channel in self.channels.items()
            ]

    def vectors(self, images: Iterable[Sequence[np.ndarray]]) -> Matrix:
        """Return one raw vector for each image's codes.

        :meta private:
        """
        return matrix_of(map(self._vector, images), sparse=not self.recipe.encoding.signed)

    def weighted(self, raw: Matrix) -> Matrix:
        """Raw vectors as a classifier sees them.

        :meta private:
        """
        return self.weighting(raw) if self.weighting else raw

    def _vector(self, codes: Sequence[np.ndarray]) -> np.ndarray:
        each = [channel.vector(code) for channel, code in zip(self.channels.values(), codes, strict=True)]
        return each[0] if len(each) == 1 else np.concatenate(each)
