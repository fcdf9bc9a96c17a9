"""OmegaConf's `${...}`: escaping them, and refusing those that would take without end to resolve."""

import math
import re
from collections.abc import Iterator
from typing import Any

from bovw.errors import InputError

_MAX_STEPS = 10_000
# These read text as more references or as YAML, and so can hide any amount of work. So can a computed name.
_EVALUATING = re.compile(r"\$\{\s*oc\.(decode|create)\s*:|\$\{[\w.\s-]*\$\{.*:", re.DOTALL)
# ${oc.decode:${oc.env:NAME}} and ${key.${other}} look like those, and hide nothing.
_HARMLESS = re.compile(r"""\$\{(oc\.decode:\s*\$\{oc\.env:[\w\s,.'"+-]*\}|[\w.]*(\$\{[\w.]+\}[\w.]*)+)\}""")
_COMPUTED_KEY = re.compile(r"\$\{(oc\.(select|dict\.\w+):)?[^:}]*\$\{")


def check_references(settings: Any) -> set[str]:
    """Refuse references that stand for too many values, and return the words in those that there are.

    OmegaConf follows every path. Each value that is referred to multiplies the paths by the references in it.
    """
    nodes = list(_nodes("", settings))
    texts = [value for _, value in nodes if isinstance(value, str) and "${" in value]
    for text in texts:
        if _EVALUATING.search(_HARMLESS.sub("${key}", text)):
            raise InputError(
                f"Cannot resolve {text}: oc.decode, oc.create and computed resolvers are not supported. "
                "Write the value out."
            )
    inside = " ".join(found for text in texts for found in re.findall(r"\$\{[^}]*", text))
    words, computed = set(re.findall(r"[\w-]+", inside)), any(map(_COMPUTED_KEY.search, texts))
    referred = [value for key, value in nodes if key in words or (computed and key)]
    if str(texts).count("${") * math.prod(str(value).count("${") or 1 for value in referred) > _MAX_STEPS:
        raise InputError("The config's ${...} repeat too much. Write some values out.")
    return words


def _nodes(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    yield key, value
    if isinstance(value, dict | list):
        for inner, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _nodes(str(inner), item)
