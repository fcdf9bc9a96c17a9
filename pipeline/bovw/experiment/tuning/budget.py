"""Whether there is time to try a candidate and to finish with it, and whether it keeps to the limits."""

from collections.abc import Callable, Sequence
from statistics import median

from bovw.config.searching import Search
from bovw.config.settings import Config
from bovw.execution.clock import Clock
from bovw.execution.pictures import ImageFile
from bovw.experiment.costs import Costs, Counts
from bovw.experiment.tuning.judge import Judge
from bovw.model.fitting import FittedChain, stage_keys
from bovw.model.kernel_weights import rows_to_blend

# What is counted and not timed may take this much longer.
_CAUTION = 1.1
# To draw the plot, most of which is importing Matplotlib.
_PLOT_SECONDS = 0.8
# A pass over fewer images says little about the next.
_LEAST_TIMED = 100


class Budget:
    """Estimates from `costs`, corrected by what encoding has really taken."""

    def __init__(
        self,
        search: Search,
        clock: Clock,
        costs: Costs,
        counts: Counts,
        files: Sequence[ImageFile],
        seen_bytes: int,
    ) -> None:
        """The winner must encode all the `files`. Any model keeps `seen_bytes` of its training images."""
        self.clock, self._search, self._costs, self._counts = clock, search, costs, counts
        self.files, self._seen_bytes = files, seen_bytes
        #: For each fitted describer: the files that lack its code, and its real over its estimated time.
        self._missing: dict[str, int] = {}
        self._corrections: dict[str, float] = {}

    @property
    def left(self) -> float:
        return self._search.time - self.clock()

    def encode(self, config: Config, fitted: FittedChain, files: Sequence[ImageFile]) -> None:
        """Store these files' codes, and learn from the time that it takes."""
        recipe, keys = config.recipe, _keys(config)
        lacking = {
            name: sum(file.digest not in store for file in files)
            for name, store in zip(keys, fitted.codes.stores, strict=True)
        }
        held = sum(
            fitted.space.pictures.holds(file, recipe.sizes.max_size, recipe.sizes.pixels) for file in files
        )
        start = self.clock()
        fitted.encode(files)
        decoding = max(lacking.values()) * (1 - held / len(files)) * self._costs.decoding(recipe)
        estimated = decoding + sum(
            count * self._costs.encoding(recipe, name) for name, count in lacking.items()
        )
        seconds = self.clock() - start
        for (name, key), store in zip(keys.items(), fitted.codes.stores, strict=True):
            self._missing[key] = sum(file.digest not in store for file in self.files)
            if lacking[name] >= _LEAST_TIMED:
                self._corrections[key] = seconds / estimated

    def to_try(self, config: Config, judge: Judge | None, rows: int) -> float:
        """Seconds to judge a config on so many images."""
        recipe, costs, seconds = config.recipe, self._costs, 0.0
        for name, key in _keys(config).items():
            if key not in self._missing:
                seconds += costs.vocabulary(recipe, name, self._counts.train) + rows * self._encoding(
                    config, name, key
                )
            if not (judge and judge.has_judged(config, name)):
                seconds += costs.block_kernels(recipe, name, rows)
        return seconds + costs.blending(recipe, rows, self._counts.classes)

    def to_finish(self, config: Config, rows: int) -> float:
        """Seconds from a config that has been judged on so many images to its finished folder."""
        recipe, costs, counts = config.recipe, self._costs, self._counts
        missing = {
            name: (key, self._missing.get(key, len(self.files) - rows)) for name, key in _keys(config).items()
        }
        encoding = sum(count * self._encoding(config, name, key) for name, (key, count) in missing.items())
        encoding += max(count for _, count in missing.values()) * costs.decoding(recipe)
        blended = min(counts.train, rows_to_blend(recipe.block_count))
        rest = costs.blending(recipe, blended, counts.classes) + sum(
            costs.classifiers(config, counts).values()
        )
        if blended != rows:
            rest += sum(costs.block_kernels(recipe, name, blended) for name in missing)
        return encoding + _CAUTION * (rest + costs.writing(config, counts)) + _PLOT_SECONDS

    def alarm(self, config: Config, rows: int) -> Callable[[], bool]:
        """Return what tells when only the time to finish with this config is left."""
        reserve = self.to_finish(config, rows)
        return lambda: self.left < reserve

    def broken_limit(self, config: Config) -> str | None:
        """Say which limit the config's model would break, if any."""
        limits, costs = self._search.limits, self._costs
        megabytes = (costs.model_bytes(config, self._counts) + self._seen_bytes) / 1e6
        if limits.model_mb and megabytes > limits.model_mb:
            return f"its model would take {megabytes:.3g} MB, over limits.model_mb={limits.model_mb:g}"
        milliseconds = 1000 * _CAUTION * costs.prediction(config, self._counts)
        if limits.predict_ms and milliseconds > limits.predict_ms:
            return (
                f"it would take {milliseconds:.3g} ms an image, over limits.predict_ms={limits.predict_ms:g}"
            )
        return None

    def disk(self, config: Config) -> float:
        """The bytes of a config's codes."""
        return len(self.files) * sum(
            self._costs.code_bytes(config.recipe, name) for name in config.recipe.describers
        )

    def _encoding(self, config: Config, name: str, key: str) -> float:
        known = list(self._corrections.values()) or [1.0]
        return self._costs.encoding(config.recipe, name) * self._corrections.get(key, median(known))


def _keys(config: Config) -> dict[str, str]:
    keys = stage_keys(config.recipe, config.seed)
    return {name: keys.key("codes", describer=name) for name in config.recipe.describers}
