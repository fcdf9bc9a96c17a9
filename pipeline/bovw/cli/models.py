"""The arguments that name a saved model and the plug-ins that it may use."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bovw.errors import InputError
from bovw.model.loading import load
from bovw.model.model import Model
from bovw.plugins.plugin import import_plugin


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model.npz, or a run's folder")
    add_plugins(parser)


def add_plugins(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="NAME",
        help="import this module.function; may be repeated",
    )


def allowed_plugins(arguments: argparse.Namespace) -> dict[str, Callable[..., Any]]:
    for name in arguments.plugin:
        if "." not in name:
            raise InputError(f"--plugin {name} names no function or class. Write it as module.name.")
    return {name: import_plugin(name) for name in arguments.plugin}


def load_model(arguments: argparse.Namespace) -> Model:
    return load(arguments.model, allowed_plugins(arguments))
