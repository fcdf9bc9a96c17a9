"""The arguments that `run` and `sweep` share."""

import argparse
import sys
from os.path import isfile
from pathlib import Path
from typing import Any

from bovw.config.compose import Request
from bovw.config.schema import GROUPS
from bovw.config.settings import Config
from bovw.config.shell import show
from bovw.errors import InputError
from bovw.results.folder import config_text
from bovw.specs import values_of

_TOPICS = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [FILE.yaml] [key=value ...] [options]"
    parser.add_argument("settings", nargs="*", metavar="key=value", help="settings, which outrank the file's")
    parser.add_argument(
        "-n",
        "--dry-run",
        action="store_true",
        help="show what would run and what it would take, and run nothing",
    )
    parser.add_argument("-h", "--help", action=_Help, nargs=0, help="show this, with the groups' options")
    add = parser.add_argument_group("as in any Hydra app").add_argument
    add("-m", "--multirun", action="store_true", help="run a sweep, as `bovw sweep` does")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config, and run nothing")
    add("-p", "--package", metavar="KEY", help="with --cfg, print only this part")
    add("--resolve", action="store_true", help="with --cfg, resolve Hydra's own references too")
    add("-i", "--info", nargs="?", const="all", choices=_TOPICS, help="say how the config is composed")
    folders = "-cd", "--config-dir", "-cp", "--config-path"
    add(*folders, action="append", default=[], type=Path, metavar="DIR", help="more configs and groups")
    add("-cn", "--config-name", metavar="NAME", help="use NAME.yaml from there, or from the working folder")


class _Help(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        lines = [f"  {group:13}{', '.join(Request().options(group))}" for group in GROUPS]
        print(parser.format_help(), "groups, chosen as group=name:", *lines, sep="\n")
        parser.exit()


def read_request(arguments: argparse.Namespace, sweeping: bool) -> Request:
    file, overrides = split_settings(arguments.settings)
    folders = [folder.expanduser().absolute() for folder in arguments.config_dir]
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"The config folder {folder} does not exist.")
    if name := arguments.config_name:
        if file:
            raise InputError(f"{file} and --config-name {name} both name the config file. Leave one out.")
        name = name if name.endswith((".yaml", ".yml")) else f"{name}.yaml"
        places = [folder / name for folder in (*folders, Path.cwd())]
        file = str(next(filter(Path.is_file, places), places[0]))
        if name == "bovw.yaml" and not isfile(file):  # noqa: PTH113
            file = None
    return Request.read(file, overrides, sweeping, folders)


def show_hydra(arguments: argparse.Namespace, request: Request) -> bool:
    """Print what one of Hydra's own flags asks for, and say whether any did."""
    asked = bool(arguments.info or arguments.cfg in ("hydra", "all") or arguments.package)
    if asked:
        show(request, arguments.info, arguments.cfg or "job", arguments.package, arguments.resolve)
    return asked


def split_settings(words: list[str]) -> tuple[str | None, list[str]]:
    files = [word for word in words if isfile(word) or not ("=" in word or word.startswith("~"))]  # noqa: PTH113
    if len(files) > 1:
        raise InputError(
            f"Give one config file at most, not {' and '.join(files)}. Write a setting as key=value, "
            "with no space around the =, and put a value that has spaces in quotes."
        )
    return next(iter(files), None), [word for word in words if word not in files]


def print_config(config: Config) -> None:
    plain: dict[str, Any] = config.plain() | {"output": config.output and str(config.output)}
    for group in ("parts", "columns"):
        plain["dataset"][group] = values_of(getattr(config.dataset, group))
    # A config file is UTF-8. Any other output gets YAML's escapes, which read the same everywhere.
    print(config_text(plain, ascii_only=sys.stdout.encoding != "utf-8"), end="")
