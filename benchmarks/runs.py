"""Word-histogram runs as whole processes, beside the `expert` peer."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import DATA_SETS, beside, peer
from benchmarks.timing import Comparison


def measure(data: Path) -> Iterator[Comparison]:
    """`data` holds the four data sets, or is itself a data set with train/ and test/."""
    own = (data / "train").is_dir()
    for folder in [data] if own else [data / name for name in DATA_SETS]:
        finished, accuracy = peer("expert", folder)
        for task, settings in {
            "default": [],
            "`fast`, no report": ["experiment=fast", "report=false"],
            "with related pictures kept apart": ["evaluation.duplicates=related"],
        }.items():
            yield beside(
                f"{folder.name}, {task}",
                [*settings, f"dataset.path={folder}"],
                "`expert`",
                (finished.seconds, accuracy),
            )
