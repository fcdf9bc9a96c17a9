"""Scoring test images: one pass over them for all the classifiers whose scores are not stored."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bovw.execution.cache import Entry, key_of
from bovw.experiment.fitting import FittedChain
from bovw.experiment.tasks import ImageFile
from bovw.learning.classifiers.scorer import Scorer
from bovw.learning.linalg.matrices import Matrix
from bovw.model.model import Model
from bovw.model.undescribed import undescribed
from bovw.threads import over_blocks


class ScoreKeys(NamedTuple):
    """What a classifier's scores depend on, and what its kernel values do, apart from the test images."""

    scores: str
    kernel: str


def score_images(
    fitted: FittedChain,
    models: Mapping[str, Model],
    keys: Mapping[str, ScoreKeys],
    files: Sequence[ImageFile],
    budget: int,
) -> dict[str, Entry]:
    """Return each model's seconds and scores. Kernel values within the budget are stored for another C.

    An image that gives no descriptor gets NaN, as it does from the saved model.
    """
    cache, images = fitted.space.cache, key_of([file.digest for file in files])
    score_keys = {name: key_of(keys[name].scores, images) for name in models}
    known = {name: entry for name, key in score_keys.items() if (entry := cache.get("scores", key))}
    missing = [name for name in models if name not in known]
    kernel_keys = {
        name: key_of(keys[name].kernel, images)
        for name in missing
        if (support := models[name].scorer.support) is not None
        and 4 * support.shape[0] * len(files) <= budget
    }
    found = {name: entry for name, key in kernel_keys.items() if (entry := cache.get("gram", key))}
    if todo := [name for name in missing if name not in found]:

        def work(raw: Matrix) -> tuple[list[tuple[np.ndarray, float]], np.ndarray]:
            timed = [_timed(models[name], raw, weigh=name not in kernel_keys) for name in todo]
            return timed, undescribed(raw)

        done = list(fitted.map_vectors("Testing", work, files))
        batches = [batch for batch, _ in done]
        blank = np.concatenate([np.empty(0, bool), *(own for _, own in done)])
        for index, name in enumerate(todo):
            inputs, classes = models[name].scorer.weights.shape
            width = inputs if name in kernel_keys else classes
            values = np.concatenate(
                [np.empty((0, width), np.float32), *(batch[index][0] for batch in batches)]
            )
            found[name] = (
                sum(batch[index][1] for batch in batches) / fitted.space.workers.threads,
                {"values": values, "undescribed": blank},
            )
            if name in kernel_keys:
                cache.put("gram", kernel_keys[name], found[name])
    for name, (seconds, arrays) in found.items():
        scores = arrays["values"]
        if name in kernel_keys:
            scores = _weighed(models[name].scorer, scores, fitted.space.workers.threads)
        scores = np.where(arrays["undescribed"][:, None], np.nan, models[name].checked(scores))
        known[name] = seconds, {"scores": scores}
        cache.put("scores", score_keys[name], known[name])
    return known


def _weighed(scorer: Scorer, values: np.ndarray, workers: int) -> np.ndarray:
    parts = over_blocks(lambda block: scorer.weigh(values[block]), len(values), 128, workers)
    return np.concatenate([np.empty((0, len(scorer.bias))), *parts])


def _timed(model: Model, raw: Matrix, weigh: bool) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    mapped = model.scorer.mapped(model.weighted(raw))
    return model.scorer.weigh(mapped) if weigh else mapped, time.perf_counter() - start
