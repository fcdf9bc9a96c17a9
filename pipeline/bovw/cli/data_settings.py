"""The settings of a run that `audit`, `evaluate` and `predict` take beside their paths."""

import os
import re
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from bovw.errors import InputError

if TYPE_CHECKING:
    from bovw.config.settings import Config
    from bovw.model.model import Model

HELP = "[FILE.yaml] [dataset.KEY=value ...]"
_SETTING = re.compile(r"\+*[a-z_]+(\.\w+)*=|~[a-z_]+\.[\w.]+$")
_SOURCES = ("dataset", "dataset.path", "dataset.name")


def paths_and_settings(words: Sequence[str]) -> tuple[list[Path], list[str]]:
    """Tell paths from `key=value` words and a config file. A file that exists is no `key=value`."""
    paths, settings = [], []
    for word in words:
        is_file = word.lower().endswith((".yaml", ".yml")) and not os.path.isdir(word)  # noqa: PTH112
        if is_file or (_SETTING.match(word) and not os.path.exists(word)):  # noqa: PTH110
            settings.append(word)
        else:
            paths.append(Path(word))
    return paths, settings


def read_config(command: str, settings: list[str], data: Path | None, *used: str) -> "Config":
    """Return the config that the words give, with `data` as its data set.

    Of a file, only the data set, the cache and the keys in `used` count. Any other typed key is refused.
    """
    from bovw.cli.settings import split_settings
    from bovw.config.compose import Request
    from bovw.config.idle import checked
    from bovw.config.short_forms import Swept
    from bovw.specs import escaped

    request = Request.read(*split_settings(settings))
    for given, value in request.typed:
        key = given.lstrip("+~")
        if isinstance(value, Swept) or not (key.partition(".")[0] in ("dataset", "cache") or key in used):
            raise InputError(
                f"bovw {command} takes one value for each key of dataset and cache, but not {key}."
            )
        if data and key in _SOURCES:
            raise InputError(f"{key} and {data} both name the data set. Leave one out.")
    if data:
        request = request.choosing({"dataset.path": escaped(str(data.expanduser().absolute()))})
    return checked(request.composed())[0]


def one_data_set(command: str, words: Sequence[str], *used: str) -> "Config":
    """Return the config of a command that reads one data set: DATA, or that of its settings."""
    paths, settings = paths_and_settings(words)
    if len(paths) > 1:
        raise InputError(
            f"Give one data set, not {' and '.join(map(str, paths))}. Write a setting as key=value, with no "
            "space around the =, and put a path that has spaces in quotes."
        )
    config = read_config(command, settings, next(iter(paths), None), *used)
    if config.dataset.path is None and config.dataset.name == "demo" and "dataset=demo" not in settings:
        raise InputError(f"bovw {command} needs a data set. Give a folder, an archive or a label table.")
    return config


def with_pixel_settings(model: "Model", config: "Config") -> "Model":
    """Return the model, reading files as the user asks. That is for images that are stored in another way."""
    recipe, changes = model.chain.recipe, {}
    for field in fields(recipe.sizes):
        own, asked = getattr(recipe.sizes, field.name), getattr(config.dataset, field.name)
        if f"dataset.{field.name}" not in config.asked or asked == own:
            continue
        if field.name in ("max_size", "min_size"):
            raise InputError(
                f"dataset.{field.name}={asked} cannot be used: the model learned its words at {own}. "
                "Leave it out, or train another model."
            )
        changes[field.name] = asked
    if not changes:
        return model
    recipe = replace(recipe, sizes=replace(recipe.sizes, **changes))
    return replace(model, chain=replace(model.chain, recipe=recipe))
