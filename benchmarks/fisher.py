"""Fisher-vector runs as whole processes, beside the `fisher` peer.

That peer takes a quarter of an hour, so its figures are kept in outputs/. Delete the file on a new machine.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import CHECKOUT, beside, peer
from benchmarks.timing import Comparison

_KEPT = CHECKOUT / "outputs" / "fisher-peer.json"


def measure(data: Path) -> Iterator[Comparison]:
    if not _KEPT.exists():
        finished, accuracy = peer("fisher", data / "scene15")
        _KEPT.write_text(json.dumps([finished.seconds, accuracy]))
    seconds, accuracy = json.loads(_KEPT.read_text())
    for recipe in ("fisher", "accurate"):
        settings = [f"experiment={recipe}", f"dataset.path={data / 'scene15'}"]
        yield beside(f"scene15, `{recipe}`", settings, "`fisher`", (seconds, accuracy))
