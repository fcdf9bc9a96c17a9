"""What Hydra's own flags print: `--info`, `--cfg hydra`, and tab completion."""

import os
from collections.abc import Sequence

from hydra.core.object_type import ObjectType

from bovw.config.compose import Request
from bovw.errors import InputError


def show_info(request: Request, topic: str) -> None:
    with request.hydra() as (hydra, stated, words):
        hydra.show_info(topic, stated.name, words)


def show_composed(request: Request, part: str, package: str | None, resolve: bool) -> None:
    with request.hydra() as (hydra, stated, words):
        hydra.show_cfg(stated.name, words, part, package, resolve)


def groups() -> dict[str, list[str]]:
    """The options of each group that comes with bovw."""
    with Request(None, {}).hydra() as (hydra, _, _):
        loader = hydra.config_loader
        names = loader.get_group_options("", ObjectType.GROUP)
        return {name: loader.get_group_options(name) for name in names if name != "hydra"}


def shell_completion(request: Request, settings: Sequence[str], last_word: str = "") -> None:
    """Do `install=SHELL`, `uninstall=SHELL` or `query=SHELL`. A query completes `last_word` after the request."""
    with request.hydra() as (hydra, stated, words):
        if not all(word.partition("=")[0] in ("install", "uninstall", "query") for word in settings):
            raise InputError("Write bovw -sc install=bash, or the same for zsh or fish.")
        # Hydra splits the line at spaces, and no value that holds one changes which keys there are.
        os.environ["COMP_LINE"] = " ".join(["bovw", *(word for word in words if " " not in word), last_word])
        hydra.shell_completion(stated.name, list(settings))
