"""The arguments that `run` and `sweep` share."""

import argparse
import sys
from os.path import isfile
from typing import TYPE_CHECKING, Any

from bovw.errors import InputError
from bovw.locations import shipped

if TYPE_CHECKING:
    from bovw.config.settings import Config


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [FILE.yaml] [key=value ...] [options]"
    parser.add_argument("settings", nargs="*", metavar="key=value", help="settings, which outrank the file's")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the whole config, and run nothing")
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)  # Hydra's; it always is.
    parser.add_argument("-n", "--dry-run", action="store_true", help="show what would run, and run nothing")
    groups = sorted(path for path in shipped("conf").iterdir() if path.is_dir())
    parser.epilog = "groups, chosen as group=name:\n" + "\n".join(
        f"  {group.name:13}{', '.join(sorted(path.stem for path in group.glob('*.yaml')))}"
        for group in groups
    )


def file_and_overrides(arguments: argparse.Namespace) -> tuple[str | None, list[str]]:
    return split_settings(arguments.settings)


def split_settings(words: list[str]) -> tuple[str | None, list[str]]:
    files = [word for word in words if isfile(word) or not ("=" in word or word.startswith("~"))]  # noqa: PTH113
    if len(files) > 1:
        raise InputError(
            f"Give one config file at most, not {' and '.join(files)}. Write a setting as key=value, "
            "with no space around the =, and put a value that has spaces in quotes."
        )
    return next(iter(files), None), [word for word in words if word not in files]


def print_config(config: "Config") -> None:
    from bovw.results.folder import config_text
    from bovw.specs import values_of

    plain: dict[str, Any] = config.plain() | {"output": config.output and str(config.output)}
    for group in ("parts", "columns"):
        plain["dataset"][group] = values_of(getattr(config.dataset, group))
    # A config file is UTF-8. Any other output gets YAML's escapes, which read the same everywhere.
    print(config_text(plain, ascii_only=sys.stdout.encoding != "utf-8"), end="")
