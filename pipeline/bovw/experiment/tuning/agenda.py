"""What a search tries next: the most promising change that there is time for."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bovw.errors import InputError
from bovw.experiment.tuning.budget import Budget
from bovw.experiment.tuning.candidates import KINDS, Candidate
from bovw.experiment.tuning.moves import LAST, MOVES, Move
from bovw.experiment.tuning.setup import Setup
from bovw.results.tuning_files import DROPPED, KEPT, TOO_COSTLY, Attempt

# The share that a family of kinds is expected to get before it is tried, and what is added to any share.
_UNTRIED_SHARE, _HOPE = 0.3, 0.15


class Change(NamedTuple):
    name: str
    candidate: Candidate
    adds_kind: bool
    #: It is first tried cheaply, and dropped if it does badly there.
    screened: bool = True


class Agenda:
    def __init__(self, setup: Setup, budget: Budget, attempts: list[Attempt]) -> None:
        """`attempts` are those of earlier searches, and grow as this one goes on."""
        self._setup, self._budget, self._attempts = setup, budget, attempts
        self._earlier = len(attempts)

    def next(self, best: Candidate, shares: Mapping[str, float]) -> Change | None:
        """`shares` are those of the best candidate's kinds."""
        budget, moves = self._budget, self._untried_moves()
        if budget.left < budget.to_finish(best):
            return None
        for move in moves:
            change = self._moving(best, move)
            if (
                move.kinds < LAST
                and budget.allows(change.candidate, best)
                and self._leaves_time(change, move)
            ):
                return change
        for kind in sorted(self._untried_kinds(best), key=lambda own: -self._promise(own, best, shares)):
            change = _adding(best, kind)
            if any(budget.allows(own, best) for own in narrowed(change.candidate, kind, shares)):
                return change
        rest = *(self._moving(best, move) for move in moves), *self._second_chances(best)
        return next((change for change in rest if budget.allows(change.candidate, best)), None)

    def is_done(self, best: Candidate) -> bool:
        return not (self._untried_kinds(best) or self._untried_moves() or list(self._second_chances(best)))

    def _settled(self) -> list[Attempt]:
        """The attempts, but for those that an earlier search had no time for."""
        return [
            own for at, own in enumerate(self._attempts) if at >= self._earlier or own.outcome != TOO_COSTLY
        ]

    def _untried_kinds(self, best: Candidate) -> list[str]:
        """A kind that an earlier search kept and later let go is among them."""
        if "features" in self._setup.frame.held:
            return []
        now = {kind for own in self._attempts[self._earlier :] for kind in own.kinds}
        failed = {own.change for own in self._settled() if own.outcome != KEPT}
        return [
            name
            for name, kind in KINDS.items()
            if name not in {*best.kinds, *now} and f"add {name}" not in failed
            if self._setup.coloured or kind.family != "colour"
        ]

    def _untried_moves(self) -> list[Move]:
        outcomes = {attempt.change: attempt.outcome for attempt in self._settled()}
        return [
            move
            for move in MOVES
            if move.name not in outcomes
            and self._setup.frame.held.isdisjoint(move.keys)
            and (move.after is None or outcomes.get(move.after) == KEPT)
        ]

    def _second_chances(self, best: Candidate) -> Iterator[Change]:
        """What was dropped on a cheap trial gets a full one, if there is time and nothing else to try."""
        counts = Counter(attempt.change for attempt in self._settled())
        dropped = {own.change for own in self._attempts if own.outcome == DROPPED and counts[own.change] == 1}
        changes = (
            *(_adding(best, kind) for kind in KINDS if kind not in best.kinds),
            *(self._moving(best, move) for move in MOVES),
        )
        return (change._replace(screened=False) for change in changes if change.name in dropped)

    def _moving(self, best: Candidate, move: Move) -> Change:
        return Change(move.name, move.change(best, self._setup.frame), adds_kind=False)

    def _leaves_time(self, change: Change, move: Move) -> bool:
        """Whether the move leaves time for as many kinds as it asks, or for all that there may yet be."""
        kinds = len(change.candidate.kinds)
        wanted = min(move.kinds, kinds + 2 * len(self._untried_kinds(change.candidate)))
        return self._budget.whole(change.candidate) / kinds * wanted < self._budget.left

    def _promise(self, name: str, best: Candidate, shares: Mapping[str, float]) -> float:
        """A kind's usual gain, by what its family has earned on these images, and against its cost."""
        family = KINDS[name].family
        met = {kind for attempt in self._attempts for kind in attempt.kinds if KINDS[kind].family == family}
        share = sum(shares.get(kind, 0) for kind in met) / len(met) if met else _UNTRIED_SHARE
        try:
            seconds = self._budget.whole(best.only(name))
        except InputError:
            return 0.0
        return KINDS[name].promise * (share + _HOPE) / seconds**0.5


def narrowed(candidate: Candidate, new: str, shares: Mapping[str, float]) -> Iterator[Candidate]:
    """Yield the candidate, and then the same without the older kind that counts least."""
    yield candidate
    if older := [kind for kind in candidate.kinds if kind != new]:
        weakest = min(older, key=shares.__getitem__)
        yield candidate.only(*(kind for kind in candidate.kinds if kind != weakest))


def _adding(best: Candidate, kind: str) -> Change:
    return Change(f"add {kind}", best.only(*best.kinds, kind), adds_kind=True)
