"""Whether there is time to try a candidate and to finish with it, and whether it keeps to the limits."""

from collections.abc import Callable, Sequence
from statistics import median

from bovw.config.searching import SearchSettings
from bovw.errors import InputError
from bovw.execution.clock import Clock
from bovw.execution.pictures import ImageFile
from bovw.experiment.costs import Costs
from bovw.experiment.tuning.candidates import Candidate
from bovw.experiment.tuning.judge import Judge
from bovw.experiment.tuning.setup import Setup
from bovw.model.fitting import FittedChain, stage_keys
from bovw.model.kernel_weights import rows_to_blend
from bovw.model.recipe import Recipe

# What is counted and not timed may take this much longer.
_CAUTION = 1.1
# Encoding so many times more images than were timed takes this share longer, as the disk must keep up.
_FAR, _FAR_CAUTION = 30, 0.5
# To draw the plot, most of which is importing Matplotlib.
_PLOT_SECONDS = 0.8
# A pass over fewer images says little about the next.
_LEAST_TIMED = 100
_TIMED_IMAGES = 8


class Budget:
    """Estimates from `Costs`, corrected by what encoding has really taken."""

    def __init__(self, settings: SearchSettings, clock: Clock, setup: Setup, judge: Judge) -> None:
        self.clock, self._settings, self._setup, self._judge = clock, settings, setup, judge
        paths, space = [file.path for file in setup.files[:_TIMED_IMAGES]], setup.space
        self._costs = Costs(paths, space.workers.threads, space.cache.folder)
        self._seen_bytes = sum(array.nbytes for array in setup.seen.arrays().values())
        #: For each fitted describer: the files that lack its code, and its real over its estimated time.
        self._missing: dict[str, int] = {}
        self._corrections: dict[str, float] = {}

    @property
    def left(self) -> float:
        return self._settings.time - self.clock()

    def allows(self, candidate: Candidate, best: Candidate) -> bool:
        """Whether it keeps to the limits, and there is time to judge it and to finish with it or the best."""
        try:
            config = self._setup.config_of(candidate)
        except InputError:
            return False
        if self.broken_limit(candidate) or not self._judge.holds(config):
            return False
        return self._to_try(candidate) + max(self.to_finish(candidate), self.to_finish(best)) < self.left

    def alarm(self, best: Candidate) -> Callable[[], bool]:
        """Return what tells when only the time to finish with this candidate is left."""
        reserve = self.to_finish(best)
        return lambda: self.left < reserve

    def whole(self, candidate: Candidate) -> float:
        """Seconds to judge a candidate and to finish with it."""
        return self._to_try(candidate) + self.to_finish(candidate)

    def to_finish(self, candidate: Candidate, ridge: bool = False) -> float:
        """Seconds from a candidate that has been judged to its finished folder."""
        config, costs, counts = self._setup.config_of(candidate, ridge), self._costs, self._setup.counts
        recipe, files, judged = config.recipe, self._setup.files, self._judge.sample.files
        keys = self._keys(recipe)
        missing = {name: self._missing.get(key, len(files) - len(judged)) for name, key in keys.items()}
        encoding = sum(count * self._encoding(recipe, name, keys[name]) for name, count in missing.items())
        encoding += max(missing.values()) * costs.decoding(recipe)
        encoding *= 1 + _FAR_CAUTION * min(1, max(missing.values()) / len(judged) / _FAR)
        blended = min(self._setup.examples.train, rows_to_blend(recipe.block_count))
        rest = costs.blending(recipe, blended, counts.classes)
        rest += costs.gram(config, counts) + costs.classifiers(config, counts)
        if files[:blended] != judged:
            rest += sum(costs.block_kernels(recipe, name, blended) for name in keys)
        return encoding + _CAUTION * (rest + costs.writing(config, counts)) + _PLOT_SECONDS

    def broken_limit(self, candidate: Candidate) -> str | None:
        """Say which limit the candidate's model would break, if any."""
        config, counts, limits = self._setup.config_of(candidate), self._setup.counts, self._settings.limits
        if limits.model_mb:
            megabytes = (self._costs.model_bytes(config, counts) + self._seen_bytes) / 1e6
            if megabytes > limits.model_mb:
                return f"its model would take {megabytes:.3g} MB, over limits.model_mb={limits.model_mb:g}"
        if limits.predict_ms:
            each = 1000 * _CAUTION * self._costs.prediction(config, counts)
            if each > limits.predict_ms:
                return f"it would take {each:.3g} ms an image, over limits.predict_ms={limits.predict_ms:g}"
        return None

    def disk(self, recipe: Recipe) -> float:
        """The bytes of all the images' codes."""
        return len(self._setup.files) * sum(
            self._costs.code_bytes(recipe, name) for name in recipe.describers
        )

    def encode(self, fitted: FittedChain, files: Sequence[ImageFile]) -> None:
        """Store these files' codes, and learn from the time that it takes."""
        recipe, costs, sizes = fitted.chain.recipe, self._costs, fitted.chain.recipe.sizes
        keys = self._keys(recipe)
        stores = dict(zip(keys, fitted.codes.stores, strict=True))
        lacking = {name: sum(file.digest not in store for file in files) for name, store in stores.items()}
        held = sum(fitted.space.pictures.holds(file, sizes.max_size, sizes.pixels) for file in files)
        estimated = max(lacking.values()) * (1 - held / len(files)) * costs.decoding(recipe)
        estimated += sum(count * costs.encoding(recipe, name) for name, count in lacking.items())
        start = self.clock()
        fitted.encode(files)
        seconds = self.clock() - start
        for name, key in keys.items():
            if lacking[name] or key not in self._missing:
                self._missing[key] = sum(file.digest not in stores[name] for file in self._setup.files)
            if lacking[name] >= _LEAST_TIMED:
                self._corrections[key] = seconds / estimated

    def _to_try(self, candidate: Candidate) -> float:
        config, costs, counts = self._setup.config_of(candidate), self._costs, self._setup.counts
        recipe, rows, seconds = config.recipe, len(self._judge.sample.rows), 0.0
        for name, key in self._keys(recipe).items():
            if key not in self._missing:
                seconds += costs.vocabulary(recipe, name, counts.train) + rows * self._encoding(
                    recipe, name, key
                )
            if not self._judge.has_judged(recipe, name):
                seconds += costs.block_kernels(recipe, name, rows)
        return seconds + costs.blending(recipe, rows, counts.classes)

    def _encoding(self, recipe: Recipe, name: str, key: str) -> float:
        usual = median(self._corrections.values() or [1.0])
        return self._costs.encoding(recipe, name) * self._corrections.get(key, usual)

    def _keys(self, recipe: Recipe) -> dict[str, str]:
        keys = stage_keys(recipe, self._setup.frame.config.seed)
        return {name: keys.key("codes", describer=name) for name in recipe.describers}
