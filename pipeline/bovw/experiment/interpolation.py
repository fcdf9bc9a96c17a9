"""OmegaConf's `${...}` references in plain data."""

import re
from collections.abc import Mapping
from typing import Any

from bovw.errors import InputError


def escaped(value: Any) -> Any:
    """Return the data that `resolved` turns into `value`."""
    if isinstance(value, dict):
        return {key: escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(escaped, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def has_references(value: Any) -> bool:
    return bool(escaped(value) != value)


def without_references(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: without_references(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if isinstance(value, dict) or not has_references(value)
    }


def resolved(settings: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Replace each reference. It may name a key that only `defaults` holds."""
    from hydra.core.utils import setup_globals
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    setup_globals()  # For ${now:...}.
    try:
        whole = OmegaConf.to_container(OmegaConf.create(_over(escaped(defaults), settings)), resolve=True)
    except (OmegaConfBaseException, RecursionError) as error:
        key, cause = getattr(error, "full_key", None) or "the config", str(error).partition("\n")[0]
        raise InputError(
            f"Cannot resolve the ${{...}} in {key}: {cause}. "
            "Name a key that exists, or write \\${ for plain text."
        ) from None
    return _within(whole, settings)


def _over(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _over(below.get(key), value) for key, value in above.items()}
    return above


def _within(whole: Any, part: Any) -> Any:
    return {key: _within(whole[key], item) for key, item in part.items()} if isinstance(part, dict) else whole
