"""What `--dry-run` says, beside what the run then takes."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import compile_kernels, run_in, scratch
from benchmarks.timing import Comparison

_CASES = ("aerial", "none"), ("caltech101", "none"), ("scene15", "fisher"), ("grocery", "accurate")


def measure(data: Path) -> Iterator[Comparison]:
    for name, recipe in _CASES:
        compile_kernels(f"experiment={recipe}")
        with scratch() as folder:
            settings = f"dataset.path={data / name}", f"experiment={recipe}"
            said = run_in(folder, *settings, "--dry-run").output.rpartition(": ")[2].strip(".\n")
            finished = run_in(folder, *settings)
            disk = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**30
        note = f"{finished.gigabytes:.1f} GB of memory and {disk:.2f} GB left on disk; it said {said}"
        yield Comparison(f"Dry run of `experiment={recipe}` on {name}", finished.seconds, "", None, note)
