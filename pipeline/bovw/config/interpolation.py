"""OmegaConf's `${...}` references in plain data."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

from bovw.errors import InputError

#: The keys and list positions that lead to a value.
Route = tuple[Any, ...]

_MAX_REFERENCES = 200
#: How many characters all the references together may stand for.
_MAX_GROWTH = 20_000
# These read text as more references or as YAML, and so can hide any amount of work. So can a computed name.
_EVALUATING = re.compile(r"\$\{\s*oc\.(decode|create)\s*:|\$\{[\w.\s-]*\$\{.*:", re.DOTALL)
# ${oc.decode:${oc.env:NAME}} and ${key.${other}} look like those, and hide nothing.
_HARMLESS = re.compile(r"""\$\{(oc\.decode:\s*\$\{oc\.env:[\w\s,.'"+-]*\}|[\w.]*(\$\{[\w.]+\}[\w.]*)+)\}""")
_UNRESOLVED = "_not_resolved_yet_"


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
    check_references(settings, _MAX_REFERENCES, "The config")
    try:
        config = OmegaConf.create(_over(escaped(defaults), settings))
        _resolve_in_turn(config, dict(_references(settings)))
        whole = OmegaConf.to_container(config, resolve=True)
    except (OmegaConfBaseException, RecursionError) as error:
        key, cause = getattr(error, "full_key", None) or "the config", str(error).partition("\n")[0]
        if _UNRESOLVED in cause:
            cause = "the references go round in a circle"
        raise InputError(
            f"Cannot resolve the ${{...}} in {key}: {cause}. "
            "Name a key that exists, or write \\${ for plain text."
        ) from None
    return _within(whole, settings)


def _references(value: Any, route: Route = ()) -> Iterator[tuple[Route, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _references(item, (*route, key))
    elif isinstance(value, str) and "${" in value:
        yield route, value


def check_references(settings: Any, most: int, where: str) -> None:
    """Refuse more than `most` references, and those whose work cannot be bounded."""
    texts = [text for _, text in _references(settings)]
    if sum(text.count("${") for text in texts) > most:
        raise InputError(f"{where} has more than {most} ${{...}}. Write some values out.")
    for text in texts:
        if _EVALUATING.search(_HARMLESS.sub("${key}", text)):
            raise InputError(
                f"Cannot resolve {text}: oc.decode, oc.create and computed resolvers are not supported. "
                "Write the value out."
            )


def _resolve_in_turn(config: Any, references: dict[Route, str]) -> None:
    """Resolve each value once, from finished ones. OmegaConf would follow all paths, however many."""
    from omegaconf import OmegaConf
    from omegaconf.errors import InterpolationResolutionError

    holders = {route: reduce(getitem, route[:-1], config) for route in references}
    blocked = f"${{{_UNRESOLVED}}}"
    for route, holder in holders.items():
        holder[route[-1]] = blocked
    pending, growth, failures = deque(references), 0, 0
    while pending:
        route = pending.popleft()
        holder, key = holders[route], route[-1]
        holder[key] = references[route]
        try:
            value = holder[key]
            if OmegaConf.is_config(value):
                value = OmegaConf.to_container(value, resolve=True)
        except InterpolationResolutionError as error:
            failures += 1
            if _UNRESOLVED not in str(error) or failures > len(pending):
                raise
            holder[key] = blocked
            pending.append(route)
            continue
        growth, failures = growth + len(str(value)), 0
        if growth > _MAX_GROWTH:
            raise InputError(
                f"The ${{...}} in {'.'.join(map(str, route))} repeat too much. Write the values out."
            )
        holder[key] = escaped(value)


def _over(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _over(below.get(key), value) for key, value in above.items()}
    return above


def _within(whole: Any, part: Any) -> Any:
    return {key: _within(whole[key], item) for key, item in part.items()} if isinstance(part, dict) else whole
