"""Refusing, before any work, a run that would exhaust the memory budget or the disk."""

import shutil

from bovw.encoding.vocabulary import MixtureVocabulary
from bovw.errors import InputError
from bovw.experiment.config import Config
from bovw.experiment.workspace import Workspace

_GB = 2**30
# Kernels number a vector's values with 32 bits, and the linear solver gives each eight lanes.
MAX_VECTOR_LENGTH = 2**27
# A classifier's float64 sums and float32 weights, and their copies while it is tuned.
_BYTES_A_WEIGHT = 40
# The kernel matrix in float32, and the float64 copy that LIBSVM takes.
_BYTES_A_KERNEL_VALUE = 16
_SHORTER = "Lower vocabulary.size or reduce.size, or use fewer encoding.grids"


def check_feasible(config: Config, classes: int, train: int, test: int, space: Workspace) -> None:
    recipe, budget = config.recipe, config.compute.memory
    length = recipe.vector_length()
    if length > MAX_VECTOR_LENGTH:
        raise InputError(
            f"Each vector would have {length:,} values, and the limit is {MAX_VECTOR_LENGTH:,}. {_SHORTER}."
        )
    needs = {
        f"Classifiers for {classes} classes on vectors of {length:,} values": (
            length * classes * _BYTES_A_WEIGHT,
            _SHORTER,
        )
    }
    if train <= config.compute.gram_rows:
        needs[f"The kernel matrix of {train:,} images"] = (
            train**2 * _BYTES_A_KERNEL_VALUE,
            "Lower compute.gram_rows",
        )
    for name, describer in recipe.describers.items():
        if not describer.extractor.whole_image:
            vocabulary, size = recipe.vocabulary, recipe.word_length(name)
            sample = f"A sample of {vocabulary.sample_size:,} {name} descriptors"
            needs[sample] = vocabulary.sample_size * describer.length * 8, "Lower vocabulary.samples"
            if isinstance(vocabulary, MixtureVocabulary) and vocabulary.covariance == "full":
                needs[f"{vocabulary.words:,} full covariances of {size}×{size}"] = (
                    vocabulary.words * size**2 * 64,
                    _SHORTER,
                )
    for what, (need, remedy) in needs.items():
        # Small things are left to the few hundred megabytes that Python and the libraries take anyway.
        if need > max(budget, _GB // 4):
            raise InputError(
                f"{what} would take {need / _GB:.1f} GB, and compute.memory_gb is {config.compute.memory_gb:g}. "
                f"{remedy}, or raise compute.memory_gb."
            )
    # Dense vectors are cached in float16, and the training ones are also laid out in float32.
    need, free = length * (6 * train + 2 * test), shutil.disk_usage(space.cache.folder).free
    if recipe.encoding.signed and need > free:
        raise InputError(
            f"{train + test:,} vectors of {length:,} values would take {need / _GB:.1f} GB in {space.cache.folder}, "
            f"where {free / _GB:.1f} GB are free. {_SHORTER}, or point cache.dir at a larger disk."
        )
