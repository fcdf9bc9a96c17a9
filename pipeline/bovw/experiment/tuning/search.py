"""The search: from a cheap candidate, make the most promising change that there is time for, again and again.

A change either adds a kind of features, or is a move that changes all of them. It is first tried cheaply, on
a part of the images or on the leading kind alone, and dropped if it gains nothing there.

Caruana, Niculescu-Mizil, Crew and Ksikes, "Ensemble selection from libraries of models", ICML, 2004.
Jamieson and Talwalkar, "Non-stochastic best arm identification and hyperparameter optimization", AISTATS,
    2016.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from bovw.config.settings import Config
from bovw.errors import InputError
from bovw.execution.workspace import OutOfTime, Workspace
from bovw.experiment.tuning.budget import Budget
from bovw.experiment.tuning.candidates import KINDS, Candidate, Frame
from bovw.experiment.tuning.judge import Judge, Verdict
from bovw.experiment.tuning.moves import GRID_KEYS, LAST, MOVES, Move
from bovw.model.fitting import FittedChain
from bovw.results.tuning_files import KEPT, Attempt
from bovw.specs import values_of

# The share of the loss that another kind must gain, and that a move must, as it makes every kind dearer.
_KIND_GAIN, _MOVE_GAIN = 0.002, 0.01
# Grids that together gain less than this share of the loss give way to more words.
_GRID_GAIN = 0.015
# A kind with a smaller share of the blend is not worth its time.
_LEAST_SHARE = 0.02
# From this many images on, a new kind is first tried on a third of them.
_SCREENED_FROM = 900
# The share that a family of kinds is expected to get before it is tried, and what is added to any share.
_UNTRIED_SHARE, _HOPE = 0.3, 0.15
_DROPPED = "dropped early"


class Judged(NamedTuple):
    candidate: Candidate
    config: Config
    fitted: FittedChain
    verdict: Verdict


#: An attempt's outcome, and its candidate if that was judged in full.
Ending = tuple[str, Judged | None]


class Change(NamedTuple):
    name: str
    candidate: Candidate
    attempt: Callable[[Candidate], Ending]


class Search:
    def __init__(
        self,
        frame: Frame,
        prepare: Callable[[Candidate], Config],
        judge: Judge,
        budget: Budget,
        space: Workspace,
        coloured: bool,
        attempts: list[Attempt],
    ) -> None:
        """`prepare` gives a candidate's config, or refuses it. `attempts` are those of earlier searches."""
        self._frame, self._prepare, self._judge, self._budget = frame, prepare, judge, budget
        self._space, self._coloured, self.attempts = space, coloured, attempts
        self._rows = len(judge.sample.rows)
        self._earlier = attempts[-1].seconds if attempts else 0.0
        self.best: Judged

    def begin(self, start: Candidate) -> None:
        self.best = self._judged(start)
        if not self.attempts:
            self._note("the start", KEPT, self.best)

    def steps(self) -> Iterator[Attempt]:
        """Yield each attempt as it ends."""
        while change := self._next():
            try:
                with self._space.stopping(self._budget.alarm(self.best.config, self._rows)):
                    outcome, judged = change.attempt(change.candidate)
            except OutOfTime:
                return
            except InputError as error:
                outcome, judged = f"failed: {error}", None
            if judged and outcome == KEPT:
                self.best = judged
            self._judge.keep_only(self.best.config)
            self._note(change.name, outcome, judged or change.candidate)
            yield self.attempts[-1]

    @property
    def is_exhausted(self) -> bool:
        return not (self._untried_kinds() or self._untried_moves() or list(self._second_chances()))

    def _next(self) -> Change | None:
        best = self.best.candidate
        moves = [(move, move.change(best, self._frame)) for move in self._untried_moves()]
        for move, candidate in moves:
            if move.kinds < LAST and self._allows(candidate) and self._leaves_time_for(candidate, move.kinds):
                return Change(move.name, candidate, self._try_move)
        for kind in sorted(self._untried_kinds(), key=self._promise, reverse=True):
            if any(map(self._allows, self._narrowed(best.only(*best.kinds, kind), kind))):
                return Change(f"add {kind}", best.only(*best.kinds, kind), self._try_kind)
        rest = [Change(move.name, candidate, self._try_move) for move, candidate in moves]
        return next((own for own in (*rest, *self._second_chances()) if self._allows(own.candidate)), None)

    def _second_chances(self) -> Iterator[Change]:
        """What was dropped on a cheap trial gets a full one, if there is time and nothing else to try."""
        best, counts = self.best.candidate, Counter(attempt.change for attempt in self.attempts)
        dropped = {own.change for own in self.attempts if own.outcome == _DROPPED and counts[own.change] == 1}
        for kind in KINDS:
            if f"add {kind}" in dropped:
                yield Change(f"add {kind}", best.only(*best.kinds, kind), self._judge_kind)
        for move in MOVES:
            if move.name in dropped:
                yield Change(move.name, move.change(best, self._frame), self._judge_move)

    def _try_kind(self, candidate: Candidate) -> Ending:
        if self._rows >= _SCREENED_FROM and self._judge.sample.train == self._rows:
            third = self._rows // 3
            if self._judged(candidate, third).verdict.loss > self._judge(self.best.fitted, third).loss:
                return _DROPPED, None
        return self._judge_kind(candidate)

    def _judge_kind(self, candidate: Candidate) -> Ending:
        judged = self._judged(candidate)
        shares, wanted = judged.verdict.shares, (1 - _KIND_GAIN) * self.best.verdict.loss
        if judged.verdict.loss >= wanted:
            return "no gain", judged
        useful = candidate.only(*(kind for kind in candidate.kinds if shares[kind] >= _LEAST_SHARE))
        for own in self._narrowed(useful, candidate.kinds[-1], shares):
            if self._allows(own):
                judged = judged if own == candidate else self._judged(own)
                return KEPT if judged.verdict.loss < wanted else "no gain", judged
        return "too costly", judged

    def _try_move(self, candidate: Candidate) -> Ending:
        best, shares = self.best, self.best.verdict.shares
        if candidate.words > best.candidate.words and candidate.encoding == best.candidate.encoding:
            candidate = replace(candidate, grids=self._useful_grids())
        if len(candidate.kinds) > 1:
            leader = max(shares, key=shares.__getitem__)
            before, after = (self._judged(own.only(leader)).verdict for own in (best.candidate, candidate))
            if after.loss >= (1 - _MOVE_GAIN) * before.loss:
                return _DROPPED, None
        return self._judge_move(candidate)

    def _judge_move(self, candidate: Candidate) -> Ending:
        judged = self._judged(candidate)
        if judged.verdict.loss >= (1 - _MOVE_GAIN) * self.best.verdict.loss:
            return "no gain", judged
        return KEPT if self._allows(candidate) else "too costly", judged

    def _judged(self, candidate: Candidate, rows: int | None = None) -> Judged:
        config = self._prepare(candidate)
        sizes = config.recipe.sizes
        self._space.pictures.make_room_for(self._judge.sample.files, sizes.max_size, sizes.pixels)
        fitted = self._judge.fit(config)
        self._budget.encode(config, fitted, self._judge.sample.files[:rows])
        return Judged(candidate, config, fitted, self._judge(fitted, rows))

    def _untried_kinds(self) -> list[str]:
        if "features" in self._frame.held:
            return []
        tried = {attempt.change for attempt in self.attempts} | {
            f"add {kind}" for kind in self.attempts[0].kinds
        }
        return [
            name
            for name, kind in KINDS.items()
            if f"add {name}" not in tried and (self._coloured or kind.family != "colour")
        ]

    def _untried_moves(self) -> list[Move]:
        outcomes = {attempt.change: attempt.outcome for attempt in self.attempts}
        return [
            move
            for move in MOVES
            if move.name not in outcomes
            and self._frame.held.isdisjoint(move.keys)
            and (move.after is None or outcomes.get(move.after) == KEPT)
        ]

    def _useful_grids(self) -> tuple[str, ...]:
        """Return the fewest grids that do about as well as all. Their kernel matrices are at hand."""
        grids, enough = self.best.candidate.grids, (1 + _GRID_GAIN) * self.best.verdict.loss
        if self._frame.held.isdisjoint(GRID_KEYS):
            for some in ([0], *([0, other] for other in range(1, len(grids)))):
                if len(some) < len(grids) and self._judge(self.best.fitted, grids=some).loss < enough:
                    return tuple(grids[at] for at in some)
        return grids

    def _promise(self, name: str) -> float:
        """A kind's usual gain, by what its family has earned on these images, and against its cost."""
        family = KINDS[name].family
        met = {kind for attempt in self.attempts for kind in attempt.kinds if KINDS[kind].family == family}
        share = (
            sum(self.best.verdict.shares.get(kind, 0) for kind in met) / len(met) if met else _UNTRIED_SHARE
        )
        try:
            return (
                KINDS[name].promise
                * (share + _HOPE)
                / self._whole_cost(self.best.candidate.only(name)) ** 0.5
            )
        except InputError:
            return 0.0

    def _narrowed(
        self, candidate: Candidate, new: str, shares: dict[str, float] | None = None
    ) -> Iterator[Candidate]:
        """Yield the candidate, and then the same without the older kind that counts least."""
        yield candidate
        shares = shares or self.best.verdict.shares
        if older := [kind for kind in candidate.kinds if kind != new]:
            weakest = min(older, key=shares.__getitem__)
            yield candidate.only(*(kind for kind in candidate.kinds if kind != weakest))

    def _allows(self, candidate: Candidate) -> bool:
        """Whether it keeps to the limits, and there is time to judge it and to finish with it or without."""
        try:
            config = self._prepare(candidate)
        except InputError:
            return False
        budget = self._budget
        if budget.broken_limit(config) or not self._judge.holds(config):
            return False
        finishing = max(budget.to_finish(own, self._rows) for own in (config, self.best.config))
        return budget.to_try(config, self._judge, self._rows) + finishing < budget.left

    def _leaves_time_for(self, candidate: Candidate, kinds: int) -> bool:
        each = self._whole_cost(candidate) / len(candidate.kinds)
        return each * min(kinds, len(candidate.kinds) + 2 * len(self._untried_kinds())) < self._budget.left

    def _whole_cost(self, candidate: Candidate) -> float:
        config = self._prepare(candidate)
        return self._budget.to_try(config, self._judge, self._rows) + self._budget.to_finish(
            config, self._rows
        )

    def _note(self, change: str, outcome: str, result: Judged | Candidate) -> None:
        candidate, verdict = (
            (result.candidate, result.verdict) if isinstance(result, Judged) else (result, None)
        )
        self.attempts.append(
            Attempt(
                self._earlier + self._budget.clock(),
                change,
                outcome,
                verdict and verdict.accuracy,
                verdict and verdict.loss,
                values_of(candidate),
            )
        )
