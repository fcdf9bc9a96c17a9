"""Hydra's own flags: `--info`, `--cfg hydra`, and tab completion."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from hydra._internal.hydra import Hydra

from bovw.config.compose import Request


@contextmanager
def _hydra(request: Request) -> Iterator[tuple[Hydra, str, list[str]]]:
    with request.loader() as (loader, stated, words):
        yield Hydra("bovw", loader), stated.name, words


def show(request: Request, info: str | None, cfg: str, package: str | None, resolve: bool) -> None:
    with _hydra(request) as (hydra, name, words):
        if info:
            hydra.show_info(info, name, words)
        else:
            hydra.show_cfg(name, words, cfg, package, resolve)


def shell_completion(request: Request, action: str, last_word: str = "") -> None:
    """Do `install=SHELL`, `uninstall=SHELL`, or `query=SHELL`, which completes `last_word`."""
    with _hydra(request) as (hydra, name, words):
        # Hydra splits the line at spaces, and no value that holds one changes which keys there are.
        os.environ["COMP_LINE"] = " ".join(["bovw", *(word for word in words if " " not in word), last_word])
        hydra.shell_completion(name, [action])
