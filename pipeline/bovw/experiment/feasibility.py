"""Refusing, before any work, a run that would exhaust the memory budget or the disk."""

import shutil
from collections.abc import Iterator

from bovw.encoding.vocabulary import MixtureVocabulary
from bovw.errors import InputError
from bovw.experiment.config import Config
from bovw.experiment.workspace import Workspace
from bovw.learning.machines import Machine

_GB = 2**30
# Kernels number a vector's values with 32 bits, and the linear solver gives each eight lanes.
MAX_VECTOR_LENGTH = 2**27
# A classifier's float64 sums and float32 weights, and their copies while it is tuned.
_BYTES_A_WEIGHT = 40
# The kernel matrix in float32, and the float64 copy that LIBSVM takes.
_BYTES_A_KERNEL_VALUE = 16
_SHORTER = "Lower vocabulary.size or reduce.size, or use fewer encoding.grids"


def check_feasible(config: Config, classes: int, train: int, test: int, space: Workspace) -> None:
    length = config.recipe.vector_length()
    if length > MAX_VECTOR_LENGTH:
        raise InputError(f"Each vector would have {length:,} values, over {MAX_VECTOR_LENGTH:,}. {_SHORTER}.")
    for what, need, remedy in _memory_needs(config, length, classes, train):
        # Small things are left to the few hundred megabytes that Python and the libraries take anyway.
        if need > max(config.compute.memory, _GB // 4):
            raise InputError(
                f"{what} would take {need / _GB:.1f} GB, and compute.memory_gb is "
                f"{config.compute.memory_gb:g}. {remedy}, or raise compute.memory_gb."
            )
    # Dense vectors are cached in float16, and the training ones are also laid out in float32.
    need, free = length * (6 * train + 2 * test), shutil.disk_usage(space.cache.folder).free
    if config.recipe.encoding.signed and need > free:
        raise InputError(
            f"{train + test:,} vectors of {length:,} values would take {need / _GB:.1f} GB in "
            f"{space.cache.folder}, where {free / _GB:.1f} GB are free. "
            f"{_SHORTER}, or point cache.dir at a larger disk."
        )


def _memory_needs(config: Config, length: int, classes: int, train: int) -> Iterator[tuple[str, int, str]]:
    """Yield what must be in memory whole, its size in bytes, and how to shrink it."""
    recipe, vocabulary = config.recipe, config.recipe.vocabulary
    weights = f"Classifiers for {classes} classes on vectors of {length:,} values"
    yield weights, length * classes * _BYTES_A_WEIGHT, _SHORTER
    if train <= config.compute.gram_rows:
        matrix = f"The kernel matrix of {train:,} images"
        yield matrix, train**2 * _BYTES_A_KERNEL_VALUE, "Lower compute.gram_rows"
        kernels = [stage.kernel for stage in config.classifiers.values() if isinstance(stage, Machine)]
        if recipe.encoding.signed and "rbf" in kernels:
            yield (
                f"An RBF model's {train:,} vectors of {length:,} values",
                8 * train * length,
                "Use kernel=linear",
            )
    for name, describer in recipe.describers.items():
        if describer.extractor.whole_image:
            continue
        sample = f"A sample of {vocabulary.sample_size:,} {name} descriptors"
        yield sample, vocabulary.sample_size * describer.length * 8, "Lower vocabulary.samples"
        if isinstance(vocabulary, MixtureVocabulary) and vocabulary.covariance == "full":
            size = recipe.word_length(name)
            covariances = f"{vocabulary.words:,} full covariances of {size}×{size}"
            yield covariances, vocabulary.words * size**2 * 64, _SHORTER
