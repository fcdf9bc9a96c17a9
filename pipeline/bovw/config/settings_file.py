"""Reading an experiment's YAML file, and finding the paths that it names."""

# ruff: noqa: PTH111  Unlike pathlib's, these functions take any text without raising.

from functools import cache
from os.path import exists, expanduser
from pathlib import Path
from typing import Any, ClassVar

import yaml

from bovw.config.interpolation import check_references
from bovw.errors import InputError
from bovw.locations import shipped
from bovw.safe_yaml import BoundedLoader

_TAG = "tag:yaml.org,2002:"
# Hydra resolves its own settings, along every path. Twenty references can make about 1,500 of those.
_MAX_HYDRA_REFERENCES = 20


class _Loader(BoundedLoader):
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


_Loader.yaml_constructors = {
    tag: construct
    for tag, construct in yaml.SafeLoader.yaml_constructors.items()
    if tag in (None, *(_TAG + name for name in ("null", "str", "seq", "map")))
}


def read_settings(path: Path) -> dict[str, Any]:
    """Return a file's keys and values. The choices in a Hydra `defaults` list come first."""
    try:
        settings = yaml.load(path.read_bytes(), _Loader) or {}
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
    for_hydra = [value for key, value in settings.items() if key.startswith("hydra")]
    check_references(for_hydra, _MAX_HYDRA_REFERENCES, f"The hydra section of {path}")
    choices = _choices(settings.pop("defaults", None) or [], path)
    for group in choices.keys() & settings.keys():
        if isinstance(settings[group], dict):
            settings |= {f"{group}.{key}": value for key, value in settings.pop(group).items()}
    return choices | settings


@cache
def read_group_file(group: str, name: str) -> Any:
    return yaml.load((shipped("conf") / group / f"{name}.yaml").read_bytes(), _Loader)


def _choices(defaults: Any, path: Path) -> dict[str, Any]:
    choices: dict[str, Any] = {}
    for entry in defaults if isinstance(defaults, list) else [defaults]:
        if isinstance(entry, dict):
            choices |= {key.removeprefix("override ").lstrip("/"): name for key, name in entry.items()}
        elif entry not in ("_self_", "bovw", "/bovw"):
            raise InputError(
                f"The defaults of {path} cannot hold {entry!r}. "
                "Choose groups there, as in '- encoding: fisher'."
            )
    return choices


def locate(key: str, text: str, folder: Path) -> str:
    """A path in a file lies beside that file, unless only the working folder has it."""
    if "\0" in text:
        raise InputError(f"{key} cannot be {text!r}. Put a path that has backslashes in single quotes.")
    for spelling in (text, text.replace("\\", "/")):
        beside, here = (start / expanduser(spelling) for start in (folder, Path.cwd()))
        found = list(filter(exists, (beside, here)))
        if len(found) == 2 and not beside.samefile(here):
            raise InputError(f"{key} is {text}, which could be {beside} or {here}. Write the whole path.")
        if found:
            return str(found[0])
    return str(folder / expanduser(text))
