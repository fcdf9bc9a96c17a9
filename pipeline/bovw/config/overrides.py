"""The values of `key=value`, in Hydra's override grammar. Paths are taken as typed."""

import re
from itertools import islice
from os.path import exists
from typing import Any

from bovw.config.interpolation import escaped
from bovw.config.layers import REMOVED, options
from bovw.config.schema import INPUT_PATHS, PATHS, SEVERAL, TEXTS
from bovw.errors import InputError

MAX_TRIALS = 5000

_WORD = re.compile(r"[\w./ -]*")
# Hydra's grammar has no place for the = in blur:sigma=2, so such a stage is put in quotes for it.
_QUOTED_OR_STAGE = re.compile(r"""('[^']*'|"[^"]*")|[\w.]+:\w+=[^,\[\]']*(?:,\w+=[^,\[\]']*)*""")


class Swept(list[Any]):
    """The values that a key takes in turn, as against one value that is a list."""


def split_override(override: str) -> tuple[str, str | None]:
    """Return the key and the text of its value, which is None for `~key`. Hydra's + is not needed."""
    key, equals, text = override.partition("=")
    if key.startswith("~"):
        return key[1:], None
    if not equals or not key.strip("+ "):
        raise InputError(
            f"Cannot read {override!r}. Write a setting as key=value, with no space around the =."
        )
    return key.strip("+ "), text


def read_value(key: str, text: str | None, sweeping: bool) -> Any:
    if text is None:
        return REMOVED
    if key in PATHS:
        return _paths(key, text, sweeping)
    if key in TEXTS:
        return _text(key, text, sweeping)
    if key.startswith("dataset.parts.") and not re.search(r"""[][,'"$]""", text):
        return text
    if _WORD.fullmatch(text):
        return text.strip()  # The schema converts it, and a plain run is spared Hydra's import.
    if key in SEVERAL:
        text = _QUOTED_OR_STAGE.sub(lambda found: found[1] or f"'{found[0]}'", text)
    return _parsed(key, text)


def label(value: Any) -> str:
    """Write a value as it would be typed."""
    if isinstance(value, list):
        return f"[{','.join(map(label, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{label(item)}" for key, item in value.items()) + "}"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def quoted(text: str) -> str:
    from hydra.core.override_parser.types import Quote, QuotedString

    return QuotedString(text, Quote.single).with_quotes()


def _paths(key: str, text: str, sweeping: bool) -> Any:
    if exists(text):  # noqa: PTH110  Unlike pathlib's, it takes any text without raising.
        return escaped(text)
    if sweeping and key in INPUT_PATHS and "," in text and not text.startswith(("'", '"')):
        return Swept(escaped(path.strip()) for path in text.split(","))
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return _parsed(key, text)
    return None if text == "null" else escaped(text)


def _text(key: str, text: str, sweeping: bool) -> Any:
    if text.startswith("${"):
        return text
    if sweeping and key != "dataset.pattern" and "," in text and not text.startswith(("'", '"')):
        return Swept(None if own == "null" else escaped(own.strip()) for own in text.split(","))
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return _parsed(key, text)
    return None if text == "null" else escaped(text)


def _parsed(key: str, text: str) -> Any:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import Glob, Transformer
    from hydra.errors import HydraException

    try:
        (override,) = OverridesParser.create().parse_overrides([f"key={text}"])
        if isinstance(value := override.value(), Glob):
            return Swept(value.filter(options(key)))
        if not override.is_sweep_override():
            return _plain(value)
        values = override.sweep_iterator(Transformer.identity)
        return Swept(_plain(value) for value in islice(values, MAX_TRIALS + 1))
    except (HydraException, ArithmeticError, ValueError, TypeError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {key}={text}: {cause}. Write a value, a list as [a,b], or a sweep as a,b or "
            "range(1,5), and put text that has other signs in quotes."
        ) from None


def _plain(value: Any) -> Any:
    from hydra.core.override_parser.types import QuotedString

    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if not isinstance(value, QuotedString | str | int | float | None):
        raise ValueError("a sweep cannot stand inside a value")
    return value.text if isinstance(value, QuotedString) else value
