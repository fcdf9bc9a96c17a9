"""Reading YAML from anyone. A few aliases can stand for a billion values, so they are counted first."""

from pathlib import Path
from typing import Any, ClassVar

import yaml

from bovw.errors import InputError

_TAG = "tag:yaml.org,2002:"
_MAX_DEPTH = 40
# What aliases may add to a document, in characters. Each value counts for some more than its text.
_MAX_GROWTH = 50_000
_VALUE_COST = 10


class BoundedLoader(yaml.SafeLoader):
    """Unlike the loader in C, it also reads the escapes that stand for a file name's stray bytes."""

    def construct_document(self, node: yaml.Node) -> object:
        seen: set[int] = set()
        pending, growth = [(node, 0)], 0
        while pending:
            inner, depth = pending.pop()
            if id(inner) in seen:
                growth += _VALUE_COST + len(inner.value)
            seen.add(id(inner))
            if growth > _MAX_GROWTH:
                raise yaml.MarkedYAMLError(None, None, "its aliases repeat too much", inner.start_mark)
            if depth > _MAX_DEPTH:
                raise yaml.MarkedYAMLError(
                    None, None, "it is recursive, or nested too deeply", inner.start_mark
                )
            if isinstance(inner, yaml.SequenceNode):
                pending += [(item, depth + 1) for item in inner.value]
            elif isinstance(inner, yaml.MappingNode):
                pending += [(part, depth + 1) for pair in inner.value for part in pair]
        return super().construct_document(node)


def load_mapping(text: str) -> dict:
    """Return the keys and values that `text` holds, or raise ValueError."""
    try:
        document = yaml.load(text, BoundedLoader)
    except Exception as error:  # A tag such as !!bool or !!timestamp on the wrong text can raise anything.
        raise ValueError(getattr(error, "problem", None) or "it is not YAML") from error
    if not isinstance(document, dict):
        raise ValueError("it holds no keys")
    return document


class _SettingsLoader(BoundedLoader):
    """Leaves numbers and dates as text for the schema to convert: `2024_01` may well be a folder."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {
        first: [entry for entry in entries if entry[0] in (f"{_TAG}null", f"{_TAG}merge")]
        for first, entries in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, "each key must be a word, and stand once", key.start_mark
                )
            seen.add(key.value)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


_SettingsLoader.yaml_constructors = {
    tag: construct
    for tag, construct in yaml.SafeLoader.yaml_constructors.items()
    if tag in (None, *(_TAG + name for name in ("null", "str", "seq", "map")))
}


def read_settings(path: Path) -> tuple[dict[str, Any], str]:
    """Return the keys and values of a file that a person wrote, and its text."""
    try:
        content = path.read_bytes()
        settings = yaml.load(content, _SettingsLoader) or {}
    except OSError as error:
        raise InputError(
            f"Cannot read the config file {path}: {error.strerror}. "
            "Give a YAML file, or settings as key=value."
        ) from None
    except yaml.reader.ReaderError:
        raise InputError(f"The config file {path} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"Cannot read {path}{line}: {error.problem}. Write key: value, indent with spaces, "
            "and put a value that has backslashes or other signs in single quotes."
        ) from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as YAML: {error}.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold lines of key: value, with a space after the colon.")
    return settings, content.decode(yaml.reader.Reader(content).encoding).lstrip("\ufeff")
