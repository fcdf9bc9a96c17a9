"""One run's pictures and its report.html."""

from pathlib import Path
from typing import Any

import numpy as np

from bovw.model.model import Model
from bovw.report.confusion import MAX_NAMED_CLASSES, shades, write_confusions
from bovw.report.page import write_page
from bovw.report.pairs import shown_pairs, thumbnails
from bovw.report.words import telling_words
from bovw.results.stored import read_record
from bovw.results.tables import percent
from bovw.results.tuning_files import read_tuning

_PAIRS = 10
# The page's style sheet has this many shades.
_SHADES = 8


def write_pictures(folder: Path, result: dict[str, Any]) -> None:
    """Draw each classifier's confusion matrix, if there were test images."""
    pictures = []
    for name, counts in _matrices(result).items():
        title = f"{name}: {percent(result['classifiers'][name]['mean_class_accuracy'])} balanced accuracy"
        pictures.append((folder / f"confusion_{name}.png", title, counts))
    if pictures:
        write_confusions(result["classes"], pictures)


def write_report(folder: Path, result: dict[str, Any], model: Model) -> None:
    data, best = result["data"], result["classifiers"][result["best"]]
    root, (config, settings) = Path(data["root"]), read_record(folder)
    dataset, mistakes = settings.get("dataset", {}), best.get("mistakes", [])
    pairs, pixels = shown_pairs(data), model.chain.recipe.sizes.pixels
    write_page(
        folder / "report.html",
        "run.html",
        title=dataset.get("name") or Path(dataset.get("path") or root).name,
        result=result,
        config=config,
        confusions={name: _confusion(result["classes"], own) for name, own in _matrices(result).items()},
        pairs=pairs,
        tuning=read_tuning(folder),
        tuning_plot=plot.read_bytes() if (plot := folder / "tune.png").exists() else None,
        pictures=thumbnails(root, pixels, pairs, [mistake["path"] for mistake in mistakes]),
        words=telling_words(model, [root / name for name in data["examples"]]),
    )


def _matrices(result: dict[str, Any]) -> dict[str, np.ndarray]:
    classifiers = result["classifiers"].items()
    return {name: np.array(own["confusion"]) for name, own in classifiers if "confusion" in own}


def _confusion(classes: list[str], counts: np.ndarray) -> dict[str, Any]:
    """Return the names and the rows of (count, shade) to show, and the commonest mistakes."""
    errors = counts - np.diag(counts.diagonal())
    involved = errors.sum(axis=0) + errors.sum(axis=1)
    shown = np.sort(np.argsort(-involved, kind="stable")[:MAX_NAMED_CLASSES])
    cells = np.dstack([counts, np.ceil(_SHADES * shades(counts)).astype(int)])[np.ix_(shown, shown)]
    wrong = np.argwhere(errors)
    commonest = wrong[np.argsort(-errors[errors > 0], kind="stable")[:_PAIRS]].tolist()
    return {
        "names": [classes[index] for index in shown],
        "rows": cells.tolist(),
        "pairs": [
            (classes[true], classes[said], counts[true, said], counts[true, said] / counts[true].sum())
            for true, said in commonest
        ],
    }
