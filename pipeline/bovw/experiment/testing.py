"""A split's test images to each model's scores: one pass over them, with the cache around `Model`'s steps."""

import time
from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np

from bovw.data.audit import Audit
from bovw.data.splitting.split_file import Split
from bovw.execution.cache import Cache, Entry, key_of
from bovw.execution.pictures import ImageFile
from bovw.experiment.training import Trained, by_content
from bovw.learning.linalg.matrices import Matrix
from bovw.model.fitting import FittedChain
from bovw.model.undescribed import undescribed
from bovw.results.metrics import Outcome

# The arrays of a scorer that play no part in its kernel values.
_AFTER_THE_KERNEL = ("weights", "bias", "sharpness")
# Each batch reads all the weights, which takes longer than a few rows' products with them.
_VALUES_PER_BATCH = 12_000_000


def score_models(
    fitted: FittedChain, trained: Mapping[str, Trained], audit: Audit, split: Split
) -> dict[str, Outcome]:
    """Score the test images. One that gives no descriptor gets NaN, as it does from the saved model."""
    space, (rows, files) = fitted.space, by_content(audit, split.test)
    keys = {name: own.keys.key("scores", [file.digest for file in files]) for name, own in trained.items()}
    with space.timed("test"):
        entries = {name: entry for name, key in keys.items() if (entry := space.cache.get("scores", key))}
        if missing := {name: own for name, own in trained.items() if name not in entries}:
            for name, entry in _scores(fitted, missing, files).items():
                space.cache.put("scores", keys[name], entry)
                entries[name] = entry
    outcomes = {}
    for name, own in trained.items():
        seconds, arrays = entries[name]
        outcomes[name] = Outcome(
            own.model.classes,
            own.model.scorer.inverse_temperature,
            own.facts,
            own.validation_rows,
            own.validation_predictions,
            np.array(rows, np.intp),
            arrays["scores"],
            own.seconds + seconds,
        )
    return outcomes


def _scores(fitted: FittedChain, trained: Mapping[str, Trained], files: list[ImageFile]) -> dict[str, Entry]:
    space = fitted.space
    kernel_keys = {name: _kernel_key(own, len(files), space.budget) for name, own in trained.items()}

    def score(batch: list[ImageFile]) -> dict[str, tuple[float, np.ndarray]]:
        vectors = cache(partial(fitted.vectors, batch))  # Made only if some model has no kernel values.
        return {
            name: _score(own, vectors, batch, kernel_keys[name], space.cache) for name, own in trained.items()
        }

    batches, entries = list(fitted.over_batches("Testing", score, files, _VALUES_PER_BATCH)), {}
    for name, own in trained.items():
        scores = np.concatenate(
            [np.empty((0, len(own.model.classes))), *(batch[name][1] for batch in batches)]
        )
        entries[name] = sum(batch[name][0] for batch in batches) / space.workers.threads, {"scores": scores}
    return entries


def _kernel_key(trained: Trained, images: int, budget: int) -> str | None:
    """Kernel values serve any C, so those of a model with support vectors are kept if they fit."""
    support = trained.model.scorer.support
    if support is None or 4 * support.shape[0] * images > budget:
        return None
    digests = trained.keys.fitted["classifier", None]
    return trained.keys.key(
        "gram", {name: own for name, own in digests.items() if name not in _AFTER_THE_KERNEL}
    )


def _score(
    trained: Trained, vectors: Callable[[], Matrix], batch: list[ImageFile], key: str | None, store: Cache
) -> tuple[float, np.ndarray]:
    """Return the seconds that the classifier itself takes, and its scores."""

    def mapped() -> Entry:
        raw, start = vectors(), time.perf_counter()
        arrays = {"mapped": trained.model.mapped(raw), "no_descriptor": undescribed(raw)}
        return time.perf_counter() - start, arrays

    if key:
        seconds, arrays = store.remember("gram", key_of(key, [file.digest for file in batch]), mapped)
    else:
        seconds, arrays = mapped()
    start = time.perf_counter()
    scores = trained.model.score_mapped(**arrays)
    return seconds + time.perf_counter() - start, scores
