"""Refusing, before any work, a run that would exhaust the memory budget or the disk."""

import math
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from heapq import nlargest
from itertools import accumulate

import numpy as np

from bovw.config.settings import Config
from bovw.data.audit import Audit
from bovw.data.splitting.split_file import Split
from bovw.encoding.vocabulary import MixtureVocabulary
from bovw.errors import InputError
from bovw.execution.compute import DaskCompute
from bovw.execution.workspace import MEMORY_SHARE, Workspace
from bovw.experiment.training import adapted_recipe
from bovw.imaging.reading.sizes import Size
from bovw.learning.classifiers.one_vs_rest import OneVsRest
from bovw.model.kernel_weights import rows_to_blend
from bovw.model.memory import held_bytes, image_need

_GB = 2**30
# Kernels number a vector's values with 32 bits, and the linear solver gives each eight lanes.
MAX_VECTOR_LENGTH = 2**27
# A classifier's float64 sums and float32 weights, and their copies while it is tuned.
_BYTES_PER_WEIGHT = 40
# The same for the intersection kernel's table, which has several heights for each weight.
_BYTES_PER_TABLE_COLUMN = 80
# The kernel matrix and its training part in float32, and LIBSVM's float64 copy or the whitening's two.
_BYTES_PER_KERNEL_VALUE = 16
# Python and the libraries take this anyway, so nothing smaller is refused.
_BASE = _GB // 4
# A whole picture as the decoder holds it, and its copies on the way to being shrunk.
_BYTES_PER_DECODED_PIXEL = 12
_SHORTER = "Lower vocabulary.size or reduce.size, or use fewer encoding.grids"


def fit_to_budget(config: Config, audit: Audit, split: Split, space: Workspace) -> Workspace:
    """Return `check_feasible` for one split."""
    config = replace(config, recipe=adapted_recipe(config.recipe, audit, split))
    classes = len({audit.items[row].label for row in split.train.tolist()})
    train = len(split.train) + len(split.validation)
    return check_feasible(config, classes, train, len(split.test), audit.sizes, space)


def check_feasible(
    config: Config, classes: int, train: int, test: int, sizes: np.ndarray, space: Workspace
) -> Workspace:
    """Return the workspace to run in, which takes no more images at once than the budget holds.

    `sizes` has each image's width and height.
    """
    length = config.recipe.vector_length()
    if length > MAX_VECTOR_LENGTH:
        raise InputError(f"Each vector would have {length:,} values, over {MAX_VECTOR_LENGTH:,}. {_SHORTER}.")
    for what, need, remedy in memory_needs(config, length, classes, train):
        if need > max(config.compute.memory, _BASE):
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
    return _paced(config, _costliest(config, sizes, space.workers.threads), space)


def _paced(config: Config, sizes: list[Size], space: Workspace) -> Workspace:
    recipe, compute = config.recipe, config.compute
    # Decoded pictures and raw vectors are kept while images are described.
    share = 1 - 2 * MEMORY_SHARE
    room = max(compute.memory * share - _BASE, _BASE)
    needs = [image_need(recipe, recipe.sizes.described(size)) for size in sizes]
    if (most := max(needs)).peak > room:
        enough = math.ceil((most.peak + _BASE) / share / _GB)
        raise InputError(
            f"{most}, and compute.memory_gb={compute.memory_gb:g} leaves {room / _GB:.1f} GB for that. "
            f"{most.remedy}, or set compute.memory_gb={enough}."
        )
    if isinstance(compute, DaskCompute) and compute.address:  # Those workers have memory of their own.
        return space
    per_pixel = _BYTES_PER_DECODED_PIXEL * (recipe.bands.count if recipe.bands.separate else 1)
    decoding = (per_pixel * math.prod(size) for size in sizes)
    peaks = [max(need.peak, decoded) for need, decoded in zip(needs, decoding, strict=True)]
    totals = list(accumulate(nlargest(space.workers.threads, peaks)))
    fitting = max(1, sum(total <= room for total in totals))
    workers = space.workers._replace(slots=fitting) if fitting < len(totals) else space.workers
    # The images of a batch that are done wait in what is left.
    held = max(held_bytes(recipe, need.size) for need in needs)
    waiting = int((room - totals[fitting - 1]) / max(held * workers.slots, 1))
    return replace(space, workers=workers, batch=1 + max(waiting, 0))


def _costliest(config: Config, sizes: np.ndarray, count: int) -> list[Size]:
    """Return the sizes of the `count` largest files, and of the largest and longest images as described."""
    images = Counter(map(tuple, sizes.tolist()))
    described = {size: config.recipe.sizes.described(size) for size in images}
    chosen = {
        *nlargest(count, images, key=math.prod),
        *nlargest(count, images, key=lambda size: math.prod(described[size])),
        *nlargest(count, images, key=lambda size: max(described[size])),
    }
    return [size for size in chosen for _ in range(min(images[size], count))]


def memory_needs(config: Config, length: int, classes: int, train: int) -> Iterator[tuple[str, int, str]]:
    """Yield what must be in memory whole, its size in bytes, and how to shrink it."""
    recipe, vocabulary = config.recipe, config.recipe.vocabulary
    weights = f"Classifiers for {classes} classes on vectors of {length:,} values"
    kernels = {stage.kernel for stage in config.classifiers.values() if isinstance(stage, OneVsRest)}
    rows = min(train, config.compute.gram_rows)
    tabled = train > rows and not recipe.encoding.signed and not kernels.isdisjoint((None, "intersection"))
    yield weights, length * classes * (_BYTES_PER_TABLE_COLUMN if tabled else _BYTES_PER_WEIGHT), _SHORTER
    if train == rows or "rbf" in kernels:
        matrix = f"The kernel matrix of {rows:,} images"
        yield matrix, rows**2 * _BYTES_PER_KERNEL_VALUE, "Lower compute.gram_rows"
        if recipe.encoding.signed and "rbf" in kernels:
            yield (
                f"An RBF model's {rows:,} vectors of {length:,} values",
                8 * rows * length,
                "Use kernel=linear",
            )
    if recipe.is_blended and kernels:
        rows = min(train, rows_to_blend(recipe.block_count))
        blocks = f"The kernel matrices of {recipe.block_count} blocks"
        yield blocks, 4 * recipe.block_count * rows**2, "Set encoding.blend=false"
    for name, describer in recipe.describers.items():
        if describer.extractor.whole_image:
            continue
        sample = f"A sample of {vocabulary.sample_size:,} {name} descriptors"
        yield sample, vocabulary.sample_size * describer.length * 8, "Lower vocabulary.samples"
        if isinstance(vocabulary, MixtureVocabulary) and vocabulary.covariance == "full":
            size = recipe.word_length(name)
            covariances = f"{vocabulary.words:,} full covariances of {size}×{size}"
            yield covariances, vocabulary.words * size**2 * 64, _SHORTER
