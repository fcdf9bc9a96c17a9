"""What the cache saves: a repeated run and two sweeps on Scene-15, beside one run of the `expert` peer."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import EXACT, compile_kernels, peer, run_in, scratch
from benchmarks.timing import Comparison

_SWEEPS = {
    "12 values of C": ["classifiers.svm.C=0.01,0.03,0.1,0.3,1,3,10,30,100,300,1000,3000"],
    "3 vocabulary sizes × 3 depths × 3 kernels": [
        "vocabulary.size=256,512,1024",
        "encoding.levels=0,1,2",
        "classifiers.svm.kernel=hellinger,intersection,chi2",
    ],
}


def measure(data: Path) -> Iterator[Comparison]:
    scenes, rival = f"dataset.path={data / 'scene15'}", peer("expert", data / "scene15")[0].seconds
    compile_kernels()
    with scratch() as folder:
        run_in(folder, scenes, EXACT)
        yield Comparison(
            "The same run again",
            run_in(folder, scenes, EXACT, name="again").seconds,
            "one `expert` run",
            rival,
        )
    for task, axes in _SWEEPS.items():
        with scratch() as folder:
            seconds = run_in(folder, scenes, EXACT, *axes, command="sweep").seconds
        yield Comparison(f"Sweep of {task}", seconds, "one `expert` run", rival, "from an empty cache")
