"""Label images with a saved model.

Each PATH is an image, a folder or archive that is searched for images, a table that names some, or a .npz
file. Settings for reading them follow, as for bovw run. The confidence is the calibrated probability of the
best class. A file that cannot be read gets a row with its error; the exit status is 1 if none can.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bovw.cli.data_settings import HELP, paths_and_settings, read_config, with_pixel_settings
from bovw.cli.models import add_model, load_model
from bovw.data.layout import INFERRED
from bovw.data.unlabelled import Input, inputs, is_archive, is_table
from bovw.errors import InputError, check_range
from bovw.execution.cache import Cache, CacheSettings
from bovw.files import write_csv
from bovw.imaging.reading.decoding import UnreadableImage
from bovw.model.model import Model
from bovw.overwriting import check_outputs, check_suffix
from bovw.results.tables import aligned, percent

if TYPE_CHECKING:
    from bovw.config.settings import Config

_COLUMNS = ("path", "label", "confidence", "error")

Answer = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.usage = f"%(prog)s MODEL PATH ... {HELP} [options]"
    parser.add_argument("paths", nargs="+", metavar="PATH", help="the images, and settings for reading them")
    parser.add_argument("--csv", type=Path, metavar="OUT", help=f"write the columns {', '.join(_COLUMNS)}")
    parser.add_argument("--json", action="store_true", help="print the answers as JSON")
    parser.add_argument(
        "--top", "--top-k", type=int, default=1, metavar="K", help="also give the K best classes"
    )
    parser.add_argument(
        "--threshold", type=float, default=0.0, metavar="P", help='below this confidence, answer "unknown"'
    )
    parser.add_argument("--workers", type=int, metavar="N", help="threads (default: one for each core)")


def main(arguments: argparse.Namespace) -> int:
    check_range("--top", arguments.top, 1)
    check_range("--threshold", arguments.threshold, 0, 1)
    if arguments.workers is not None:
        check_range("--workers", arguments.workers, 1)
    paths, settings = paths_and_settings(arguments.paths)
    # Composing a config imports all of training, which a plain prediction is spared.
    config = read_config("predict", settings, next(iter(paths), None)) if settings else None
    if config and config.dataset.path and not paths:
        paths = [Path(config.dataset.path)]
    if not paths:
        raise InputError("bovw predict needs images. Give files, a folder, an archive or a table.")
    files = _inputs(paths, config)
    if arguments.csv:
        check_suffix(arguments.csv, (".csv", ".txt"))
        check_outputs([arguments.csv], [arguments.model, *paths, *(file.path for file in files)])
    model = load_model(arguments)
    if config:
        model = with_pixel_settings(model, config)
    answers = list(_answers(model, files, arguments))
    listed = min(arguments.top, len(model.classes)) if arguments.top > 1 else 0
    if arguments.csv:
        _write(arguments.csv, answers, listed)
    if arguments.json:
        print(json.dumps(answers, indent=1))
    elif not arguments.csv:
        print(aligned([_line(answer, listed) for answer in answers]))
    failed = sum(answer["error"] is not None for answer in answers)
    if failed or arguments.csv:
        written = f" Wrote {arguments.csv}." if arguments.csv else ""
        print(f"Labelled {len(answers) - failed:,} of {len(answers):,} images.{written}", file=sys.stderr)
    return 1 if failed == len(answers) else 0


def _inputs(paths: list[Path], config: "Config | None") -> list[Input]:
    if config is None:
        return inputs(paths, Cache(CacheSettings().folder).datasets)
    used = {"dataset.name_encoding"} if any(map(is_archive, paths)) else set()
    if any(map(is_table, paths)):
        used |= {"dataset.columns.path", "dataset.images"}
    for key in sorted(config.asked - used):
        if key.startswith("dataset.") and key.split(".")[1] in vars(INFERRED):
            print(f"{key} has no effect: predict labels every image that it is given.", file=sys.stderr)
    return inputs(paths, Cache(config.cache.folder).datasets, config.dataset.layout)


def _answers(model: Model, files: list[Input], arguments: argparse.Namespace) -> Iterator[Answer]:
    paths = [file.path for file in files if file.error is None]
    outcomes = model.outcomes(paths, arguments.workers)
    if len(paths) > 1 and sys.stderr.isatty():
        from tqdm import tqdm  # Slow to import, and one image has no use for it.

        outcomes = iter(tqdm(outcomes, total=len(paths), unit=" images", leave=False, delay=0.5))
    for file in files:
        scores = file.error or next(outcomes)
        if isinstance(scores, str | UnreadableImage):
            error = scores if isinstance(scores, str) else scores.reason
            yield {"path": file.shown, "label": None, "confidence": None, "error": error, "top": []}
            continue
        chances = model.calibrated(scores[None])[0].tolist()
        best = (-scores).argsort(kind="stable")[: arguments.top].tolist()
        top = [{"label": model.classes[column], "confidence": chances[column]} for column in best]
        label = model.labels_of(scores[None], arguments.threshold)[0]
        yield {"path": file.shown, "label": label, "confidence": chances[best[0]], "error": None, "top": top}


def _write(path: Path, answers: list[Answer], listed: int) -> None:
    header, rows = list(_COLUMNS), [[answer[key] for key in _COLUMNS] for answer in answers]
    for place in range(listed):
        for key in ("label", "confidence"):
            header.append(f"{key}_{place + 1}")
            for row, answer in zip(rows, answers, strict=True):
                row.append(answer["top"][place][key] if answer["top"] else None)
    write_csv(path, header, rows)


def _line(answer: Answer, listed: int) -> list[str]:
    if answer["error"] is not None:
        return [answer["path"], "–", "", f"error: {answer['error']}"]
    others = [one for one in answer["top"][:listed] if one["label"] != answer["label"]]
    runners_up = ", ".join(f"{one['label']} {percent(one['confidence'])}" for one in others)
    return [answer["path"], answer["label"], percent(answer["confidence"]).rjust(6), runners_up]
