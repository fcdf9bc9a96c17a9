"""Typed stages from plain data, and back.

A stage is a frozen dataclass, and its fields are its schema. Its spec is the same thing as plain data, as
configs, cache keys and model files hold it: `{"kind": "blur", "sigma": 2.0}`.
"""

import dataclasses
import json
import re
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from numbers import Real
from typing import Any, TypeVar

from bovw.errors import InputError, check_choice, nearest

Stage = TypeVar("Stage")
Spec = dict[str, Any]

_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def parse_stage(text: str) -> Spec:
    """Read `blur` or `canny:sigma=1.5,low=0.1`."""
    kind, _, settings = text.partition(":")
    spec: Spec = {"kind": kind.strip()}
    for setting in filter(None, settings.split(",")):
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(
                f"Cannot read {setting!r} in {text!r}. Write a stage as name:key=value,key=value."
            )
        spec[key.strip()] = value.strip()
    return spec


def named_specs(value: Any, section: str) -> dict[str, Spec]:
    """Return the stages of a section that holds several, by name. Without a `kind`, the name is the kind.

    It takes a mapping by name, or one or a list of `svm`, `svm:C=1`, `{kind: svm, C: 1}` and `{svm: {C: 1}}`.
    """
    if isinstance(value, Mapping) and "kind" not in value:
        value = [{name: settings} for name, settings in value.items()]
    specs: dict[str, Spec] = {}
    for stage in value if isinstance(value, list | tuple) else [value]:
        name, spec = _named_spec(parse_stage(stage) if isinstance(stage, str) else stage, section)
        if name in specs and section != "preprocess":
            raise InputError(
                f"{section} has {name} twice. Give one another name, as in {{other: {{kind: ...}}}}."
            )
        if (section, name) != ("preprocess", "none"):
            specs[f"{name}_{len(specs)}" if name in specs else name] = spec
    return specs


def _named_spec(stage: Any, section: str) -> tuple[str, Spec]:
    if isinstance(stage, Mapping) and "kind" in stage:
        return str(stage["kind"]), dict(stage)
    if isinstance(stage, Mapping) and len(stage) == 1:
        ((name, settings),) = stage.items()
        if isinstance(settings, Mapping | None):
            return str(name), {"kind": name, **(settings or {})}
    raise InputError(f"{section} cannot hold {stage!r}. List names, as in [name] or [name:key=value].")


def build(table: Mapping[str, type[Stage]], spec: Mapping[str, Any], where: str) -> Stage:
    """Make the stage of `table` that `spec["kind"]` names. `where` is the spec's place, for messages."""
    kind = str(spec.get("kind", ""))
    check_choice(where, kind.lower(), table)
    return fill(table[kind.lower()], {key: value for key, value in spec.items() if key != "kind"}, where)


def fill(schema: type[Stage], values: Mapping[str, Any], where: str) -> Stage:
    """Make a dataclass from checked and converted values. What they leave out keeps its default."""
    hints = _field_types(schema)  # type: ignore[arg-type]
    prefix = f"{where}." if where else ""
    for key in values:
        if key not in hints:
            offer = nearest(f"{prefix}{key}", [prefix + name for name in keys_of(schema)])
            raise InputError(f"There is no key {prefix}{key}. {offer or 'It takes no settings.'}")
    converted = {key: convert(value, hints[key], prefix + key) for key, value in values.items()}
    try:
        return schema(**converted)
    except InputError as error:
        raise InputError(f"{where}: {error}" if where else str(error)) from None


def spec_of(table: Mapping[str, type], stage: Any) -> Spec:
    kind = next(name for name, schema in table.items() if type(stage) is schema)
    return {"kind": kind, **values_of(stage)}


def values_of(stage: Any) -> Spec:
    """A group of keys, such as `dataset.columns`, is null while none of them is set."""
    return {field.name: plain_value(getattr(stage, field.name)) for field in dataclasses.fields(stage)}


def plain_value(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        values = values_of(value)
        return values if any(inner is not None for inner in values.values()) else None
    return list(map(plain_value, value)) if isinstance(value, tuple) else value


def keys_of(schema: type) -> dict[str, Any]:
    """Return the default of each key of a dataclass. Those in a group of keys are dotted."""
    keys: dict[str, Any] = {}
    for field in dataclasses.fields(schema):
        if dataclasses.is_dataclass(field.default):
            keys |= {f"{field.name}.{key}": value for key, value in keys_of(type(field.default)).items()}
        else:
            keys[field.name] = field.default
    return keys


def convert(value: Any, wanted: Any, key: str) -> Any:
    """Return `value` as the annotated type. One value stands for a list of one."""
    if isinstance(wanted, type) and dataclasses.is_dataclass(wanted):
        if not (isinstance(value, Mapping) or value in (None, "null")):
            inner = ", ".join(f"{key}.{name}" for name in keys_of(wanted))
            raise InputError(f"{key} cannot be {value!r}. Set one of its keys: {inner}.")
        return fill(wanted, value if isinstance(value, Mapping) else {}, key)
    if isinstance(wanted, types.UnionType):
        if value is None or value in ("null", "auto"):
            return None
        wanted = typing.get_args(wanted)[0]
    if typing.get_origin(wanted) is tuple:
        items = value if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
        return tuple(convert(item, typing.get_args(wanted)[0], key) for item in items)
    try:
        return _scalar(value, wanted)
    except (ValueError, KeyError, OverflowError):
        raise InputError(f"{key} must be {_TYPE_NAMES[wanted]}, not {value!r}.") from None


def _scalar(value: Any, wanted: type) -> Any:
    if wanted not in _TYPE_NAMES:
        return value
    if wanted is bool:
        return _TRUTH[str(value).lower()]
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise ValueError
    if wanted is int and not isinstance(value, int):
        if not float(value).is_integer():
            raise ValueError
        return int(float(value))
    return wanted(value)


@cache
def _field_types(schema: type) -> dict[str, Any]:
    hints = typing.get_type_hints(schema)
    return {field.name: hints[field.name] for field in dataclasses.fields(schema)}


def section(plain: Mapping[str, Any], name: str, default_kind: str | None = None) -> Spec:
    """Return one section of a config. A bare word there is its kind."""
    value = plain.get(name) or {}
    if isinstance(value, str) and default_kind:
        return {"kind": value}
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must hold keys with their values, not {value!r}.")
    return {**value, "kind": value.get("kind") or default_kind} if default_kind else dict(value)


def label(value: Any, text: Callable[[str], str] = str) -> str:
    """Write a value as it would be typed."""
    if isinstance(value, list | tuple):
        return f"[{','.join(label(item, text) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{label(item, text)}" for key, item in value.items()) + "}"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return text(value) if isinstance(value, str) else str(value)


def escaped(value: Any) -> Any:
    """Return the data that a config file must hold so that no `${` in `value` is taken for a reference."""
    if isinstance(value, dict):
        return {key: escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(escaped, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
