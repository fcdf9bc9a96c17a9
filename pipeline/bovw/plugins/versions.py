"""A plug-in's version: a digest of its snapshot, in which its own state counts as it was at first.

A plug-in may count its calls, fill a memo or load a network, and is the same code for all that. What the user
changes between runs makes it another. So whatever changes during a run is taken for the plug-in's state.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bovw.plugins.snapshot import ALIAS, Parts, Place, Snapshot


@dataclass
class History:
    target: Any
    module: str
    #: What lay at and below each place that the plug-in has changed.
    state: dict[Place, Parts] = field(default_factory=dict)
    #: How the runs that are under way found it.
    held: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        with _lock:
            snapshot = self.held or self._now()
            if _runs:
                self.held = snapshot
            return snapshot

    def steady_parts(self) -> Parts:
        """The parts that any process with the same code has, whether or not it has called the plug-in."""
        with _lock:
            snapshot = self.snapshot()
            self.note_state(snapshot)
            return {place: part for place, part in snapshot.parts.items() if not self._is_state(place)}

    def note_state(self, before: Snapshot) -> None:
        # Aliases come last: code that is also found within new state has not changed for that.
        for with_aliases in (False, True):
            now = self._now().parts
            changed = [place for place, part in now.items() if part != before.parts.get(place)]
            for place in sorted(changed, key=len):
                if (with_aliases or not now[place].startswith(ALIAS)) and not self._is_state(place):
                    self.state[place] = before.below(place)
            if not changed:
                break

    def _is_state(self, place: Place) -> bool:
        return any(place[:length] in self.state for length in range(len(place) + 1))

    def _now(self) -> Snapshot:
        return Snapshot(self.target, self.module, self.state)


_lock = threading.RLock()
_histories: dict[str, History] = {}
_runs: list[object] = []


def history_of(name: str, target: Any) -> History:
    with _lock:
        if name not in _histories or _histories[name].target is not target:
            _histories[name] = History(target, name.rpartition(".")[0])
        return _histories[name]


def runs_under_way() -> bool:
    return bool(_runs)


@contextmanager
def plugins_held() -> Iterator[None]:
    """Within this, which is a run or a whole sweep, no plug-in is imported again and no version changes."""
    _runs.append(run := object())
    try:
        yield
    finally:
        with _lock:
            _runs.remove(run)
            for history in _histories.values():
                if history.held and not _runs:
                    held, history.held = history.held, None
                    history.note_state(held)
