"""Write the files of format 1 that every release must open: python tests/format1/remake.py

Once that format has been released, never run this again. Give a new format a folder of its own.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SIGNED = {"encoding": "fisher", "vocabulary": {"size": 2}, "classifiers": {"ridge": {"kernel": "rbf"}}}
MAPPED = {"classifiers": {"svm": {"kernel": "intersection"}}, "compute": {"gram_rows": 4}}
SWEEP = ("vocabulary.size=2,8", "seed=0,1", "evaluation=holdout", "reduce.size=8", "report=false")


def main() -> None:
    sys.path.insert(0, str(HERE.parent))
    import bovw
    from synthetic import class_folders
    from trained import command, small_run

    for name in ("images", "run", "sweep"):
        shutil.rmtree(HERE / name, ignore_errors=True)
    images = class_folders(HERE / "images", classes=2, images=4, size=48, split=True)
    (images / "test/class0/01.png").rename(images / "test/class1/astray.png")
    with tempfile.TemporaryDirectory() as scratch:
        for name, settings in (("fisher", SIGNED), ("kernel_map", MAPPED)):
            shutil.copy(
                small_run(Path(scratch, name), images, **settings) / "model.npz", HERE / f"{name}.npz"
            )
        run = small_run(
            Path(scratch, "run"),
            images,
            encoding={"kind": "histogram", "levels": 1, "tfidf": True},
            classifiers=["naive_bayes", "svm"],
        )
        shutil.copytree(run, HERE / "run", ignore=shutil.ignore_patterns("*.png"))
        for path in (HERE / "run/config.yaml", HERE / "run/result.json"):
            text = path.read_text(encoding="utf-8").replace(str(images), "../images")
            path.write_text(text.replace(str(Path(scratch, "cache")), "null"), encoding="utf-8")
        words = [f"dataset.path={images}", f"cache.dir={scratch}/cache", f"output={scratch}/sweep", *SWEEP]
        command("sweep", *words)
        left_out = shutil.ignore_patterns("*.png", "*.npz", "multirun.yaml")
        for path in shutil.copytree(Path(scratch, "sweep"), HERE / "sweep", ignore=left_out).glob("*/*"):
            text = path.read_text(encoding="utf-8").replace(str(images), "../../images")
            path.write_text(text.replace(str(Path(scratch, "cache")), "null"), encoding="utf-8")
    names = ["test/class0/00.png", "test/class1/00.png"]
    scores = {
        model: {name: bovw.load(HERE / model).decision_function(images / name)[0].tolist() for name in names}
        for model in ("run/model.npz", "fisher.npz", "kernel_map.npz")
    }
    (HERE / "scores.json").write_text(json.dumps(scores, indent=1) + "\n")


if __name__ == "__main__":
    main()
