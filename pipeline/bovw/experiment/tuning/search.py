"""The search: from a cheap candidate, try one change after another, and keep those that lower the loss.

A change either adds a kind of features, or is a move that changes all of them. It is first tried cheaply, on
a part of the images or on the leading kind alone, and dropped if it does badly there.

Caruana, Niculescu-Mizil, Crew and Ksikes, "Ensemble selection from libraries of models", ICML, 2004.
Jamieson and Talwalkar, "Non-stochastic best arm identification and hyperparameter optimization", AISTATS,
    2016.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from bovw.errors import InputError
from bovw.execution.workspace import OutOfTime
from bovw.experiment.tuning.agenda import Agenda, Change, narrowed
from bovw.experiment.tuning.budget import Budget
from bovw.experiment.tuning.candidates import GRID_KEYS, Candidate
from bovw.experiment.tuning.judge import Judge, Verdict
from bovw.experiment.tuning.setup import Setup
from bovw.model.fitting import FittedChain
from bovw.results.tuning_files import DROPPED, KEPT, NO_GAIN, TOO_COSTLY, Attempt
from bovw.specs import values_of

# The share of the loss that another kind must gain, and that a move must, as it makes every kind dearer.
_KIND_GAIN, _MOVE_GAIN = 0.002, 0.005
# One kind's loss moves by this share with the luck of its vocabulary.
_LUCK = 0.03
# Grids that together gain less than this share of the loss give way to more words.
_GRID_GAIN = 0.015
# Where they gain more than this, no number of words makes up for them.
_LAYOUT_GAIN = 0.1
# A kind with a smaller share of the blend is not worth its time.
_LEAST_SHARE = 0.02
# From this many images on, a new kind is first tried on a third of them.
_SCREENED_FROM = 900


class Judged(NamedTuple):
    candidate: Candidate
    fitted: FittedChain
    verdict: Verdict


class Search:
    def __init__(
        self, setup: Setup, judge: Judge, budget: Budget, attempts: list[Attempt], start: Candidate
    ) -> None:
        """Judge the `start`. `attempts` are those of earlier searches, and are added to."""
        self._setup, self._judge, self._budget, self._attempts = setup, judge, budget, attempts
        self._earlier = attempts[-1].seconds if attempts else 0.0
        self._agenda = Agenda(setup, budget, attempts)
        self.best = self._judged(start)
        if not attempts:
            self._note("the start", KEPT, start, self.best.verdict)

    @property
    def is_done(self) -> bool:
        return self._agenda.is_done(self.best.candidate)

    def steps(self) -> Iterator[Attempt]:
        """Yield each attempt as it ends, until only the time to finish is left."""
        while change := self._agenda.next(self.best.candidate, self.best.verdict.shares):
            try:
                with self._setup.space.stopping(self._budget.alarm(self.best.candidate)):
                    outcome, judged = self._add_kind(change) if change.adds_kind else self._move(change)
            except OutOfTime:
                return
            except InputError as error:
                outcome, judged = f"failed: {error}", None
            if judged and outcome == KEPT:
                self.best = judged
            self._note(change.name, outcome, (judged or change).candidate, judged and judged.verdict)
            self._judge.keep_only(self._setup.config_of(self.best.candidate))
            yield self._attempts[-1]

    def _add_kind(self, change: Change) -> tuple[str, Judged | None]:
        candidate, best, sample = change.candidate, self.best, self._judge.sample
        if change.screened and sample.train == len(sample.rows) >= _SCREENED_FROM:
            third = sample.train // 3
            if self._judged(candidate, third).verdict.loss > self._judge(best.fitted, third).loss:
                return DROPPED, None
        judged = self._judged(candidate)
        shares, wanted = judged.verdict.shares, (1 - _KIND_GAIN) * best.verdict.loss
        if judged.verdict.loss >= wanted:
            return NO_GAIN, judged
        useful = candidate.only(*(kind for kind in candidate.kinds if shares[kind] >= _LEAST_SHARE))
        for own in narrowed(useful, candidate.kinds[-1], shares):
            if self._budget.allows(own, best.candidate):
                judged = judged if own == candidate else self._judged(own)
                if judged.verdict.loss < wanted:
                    return KEPT, judged
                return NO_GAIN if own == useful else TOO_COSTLY, judged
        return TOO_COSTLY, judged

    def _move(self, change: Change) -> tuple[str, Judged | None]:
        candidate, best, shares = change.candidate, self.best, self.best.verdict.shares
        if change.screened and len(candidate.grids) < len(best.candidate.grids):
            if self._judge(best.fitted, grids=[0]).loss > (1 + _LAYOUT_GAIN) * best.verdict.loss:
                return DROPPED, None
        elif candidate == replace(best.candidate, words=2 * best.candidate.words):
            candidate = replace(candidate, grids=self._useful_grids())
        if change.screened and len(shares) > 1:
            leader = max(shares, key=shares.__getitem__)
            before, after = (self._judged(own.only(leader)).verdict for own in (best.candidate, candidate))
            if after.loss >= (1 + _LUCK) * before.loss:
                return DROPPED, None
        judged = self._judged(candidate)
        if judged.verdict.loss >= (1 - _MOVE_GAIN) * best.verdict.loss:
            return NO_GAIN, judged
        return KEPT if self._budget.allows(candidate, best.candidate) else TOO_COSTLY, judged

    def _useful_grids(self) -> tuple[str, ...]:
        """Return the fewest grids that do about as well as all. Their kernel matrices are at hand."""
        grids, enough = self.best.candidate.grids, (1 + _GRID_GAIN) * self.best.verdict.loss
        if self._setup.frame.held.isdisjoint(GRID_KEYS):
            for some in ([0], *([0, other] for other in range(1, len(grids)))):
                if len(some) < len(grids) and self._judge(self.best.fitted, grids=some).loss < enough:
                    return tuple(grids[at] for at in some)
        return grids

    def _judged(self, candidate: Candidate, rows: int | None = None) -> Judged:
        """Judge on the first so many `rows` of the sample. By default on all."""
        config, files = self._setup.config_of(candidate), self._judge.sample.files
        space, sizes = self._setup.paced(config), config.recipe.sizes
        space.pictures.make_room_for(files, sizes.max_size, sizes.pixels)
        fitted = self._judge.fit(config, space)
        self._budget.encode(fitted, files[:rows])
        return Judged(candidate, fitted, self._judge(fitted, rows))

    def _note(self, change: str, outcome: str, candidate: Candidate, verdict: Verdict | None) -> None:
        accuracy, loss = (verdict.accuracy, verdict.loss) if verdict else (None, None)
        seconds = self._earlier + self._budget.clock()
        self._attempts.append(Attempt(seconds, change, outcome, accuracy, loss, values_of(candidate)))
