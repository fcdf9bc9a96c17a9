"""The short forms of docs/configuration.md, spelled out as Hydra's choices and overrides."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Override, Quote, QuotedString, Transformer
from hydra.errors import HydraException

from bovw.config.schema import FIXED, GROUPS, KIND_KEYS, ONE_OF, SEVERAL, known_keys
from bovw.config.searching import MAX_TRIALS, SEARCH_KEYS
from bovw.config.settings import SECTIONS
from bovw.errors import InputError
from bovw.specs import Spec, escaped, label, named_specs

INPUT_PATHS = ("dataset.path", "dataset.archive", "evaluation.splits")
PATHS = (*INPUT_PATHS, "cache.dir", "output", "hydra.run.dir", "hydra.sweep.dir")

_NEVER_NULL = ("dataset.parts", "dataset.columns", *KIND_KEYS.values(), *SEVERAL, *ONE_OF, *FIXED)
# These hold the user's own text, in which no sign is Hydra's.
_TEXTS = re.compile(r"dataset\.(pattern|images|columns\.\w+)")
# Hydra's grammar has no place for the = in blur:sigma=2, so such a stage is put in quotes for it.
_QUOTED_OR_STAGE = re.compile(r"""('[^']*'|"[^"]*")|[\w.]+:\w+=[^,\[\]']*(?:,\w+=[^,\[\]']*)*""")


class Swept(list[Any]):
    """The values that a key takes in turn, as against one value that is a list."""


class Interval(Swept):
    """The two ends of `interval(1, 9)`, which may stand in `int(...)` and in `tag(log, ...)`."""

    def __init__(self, sweep: IntervalSweep) -> None:
        super().__init__([sweep.start, sweep.end])
        self.whole, self.log = isinstance(sweep.start, int), "log" in sweep.tags
        if sweep.tags - {"log"}:
            raise ValueError("the only tag is log")
        if not -math.inf < self[0] < self[1] < math.inf or (self.log and self[0] <= 0):
            raise ValueError("an interval must rise, and with the tag log it must start above 0")

    def __str__(self) -> str:
        text = f"interval({self[0]}, {self[1]})"
        text = f"int({text})" if self.whole else text
        return f"tag(log, {text})" if self.log else text


@dataclass
class Layer:
    """The settings of one file or command line, in Hydra's two forms."""

    #: Each group's option, or the names of its members.
    choices: dict[str, Any] = field(default_factory=dict)
    #: By dotted key.
    values: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Layer":
        layer = cls()
        for key in sorted(settings, key=lambda key: "." in key):  # A key outranks the list that chose it.
            layer._add(key, settings[key])
        if layer.values.get("encoding.grids") is not None:  # An earlier layer's levels would replace them.
            layer.values.setdefault("encoding.levels", None)
        return layer

    def _add(self, key: str, value: Any) -> None:
        if value is None and key in _NEVER_NULL:
            return  # It is left empty, and so keeps its default.
        if key in SEVERAL and _chooses(value):
            members = named_specs(value, key)
            self.choices[key] = list(members)
            for name, spec in members.items():
                self.values |= {f"{key}.{name}.{inner}": item for inner, item in spec.items()}
                if spec["kind"] == name and "." not in name:  # Hydra finds it among the group's options.
                    del self.values[f"{key}.{name}.kind"]
        elif isinstance(value, dict) and value:
            for inner, item in value.items():
                self._add(f"{key}.{inner}", item)
        elif key in KIND_KEYS.values() or (key in GROUPS and value != {}):
            group, name = key.partition(".")[0], label(value)
            if name.lower() in ONE_OF.get(group, ()):
                name = name.lower()
            self.choices[group] = None if group == "experiment" and name in ("none", "null") else name
        else:
            self.values[key] = value

    def given(self) -> Spec:
        """The values, and the choices as the keys that hold them."""
        return self.values | {KIND_KEYS[key]: own for key, own in self.choices.items() if key in KIND_KEYS}

    def options(self) -> Spec:
        """The choices, less the members that are no options: plug-ins, and those under names of their own."""
        options = dict(self.choices)
        for group in options.keys() & SEVERAL.keys():
            options[group] = [name for name in options[group] if f"{group}.{name}.kind" not in self.values]
        return options

    def overrides(self, prefix: str = "") -> list[str]:
        """As Hydra's overrides. A stage's key needs no +, since `specs.fill` knows best which there are."""
        words = []
        for group, option in self.options().items():
            if prefix and group in SEVERAL:  # Hydra would replace +group=name by any choice in that group.
                words += [
                    f"+{group}.{name}.kind={name}"
                    if name in SEVERAL[group]
                    else f"+{group}@{group}.{name}={name}"
                    for name in option
                ]
            else:
                words.append(f"~{group}" if option is None else f"{prefix}{group}={_text(option)}")
        for key, value in self.values.items():
            of_stage = "." in key and key.partition(".")[0] in SECTIONS and (self.choices or not prefix)
            is_open = of_stage or key.partition(".")[0] in SEARCH_KEYS  # A run's config has no such keys.
            words.append(f"{'++' if is_open else prefix}{key}={_text(value)}")
        return words


def spelled_out(typed: Sequence[tuple[str, Any]]) -> tuple[Layer, list[str]]:
    """Return what a command line says, and Hydra's overrides for that. Swept keys are left out."""
    line = Layer.of(
        {key: own for key, own in dict(typed).items() if key[0] not in "+~" and not isinstance(own, Swept)}
    )
    words = line.overrides()
    for key, value in typed:
        name = key.lstrip("+~")
        if key.startswith("+") and not isinstance(value, Swept):
            added = Layer.of({name: value})
            words += added.overrides(key.removesuffix(name))
            members = added.choices.get(name, ()) if name in SEVERAL else ()
            line.values |= {f"{name}.{member}.kind": member for member in members} | added.values
        elif key.startswith("~") and name in SEVERAL:
            words.append(f"~{name}.{value}")
        elif key.startswith("~") and value is not None:
            words.append(f"{key}={_text(value)}")
        elif key.startswith("~"):  # Hydra would not remove a key that is null.
            words += [f"++{name}=0", key] if name in known_keys() else [key]
    return line, words


def _chooses(value: Any) -> bool:
    """A mapping only sets keys, unless every member states its kind, as in a run's config.yaml."""
    if not isinstance(value, dict) or "kind" in value:
        return True
    return bool(value) and all(isinstance(spec, dict) and "kind" in spec for spec in value.values())


def _text(value: Any) -> str:
    return label(value, lambda text: QuotedString(text, Quote.single).with_quotes())


def read_override(word: str, sweeping: bool, options: Callable[[str], list[str]]) -> tuple[str, Any]:
    """Return the key, with any + or ~, and the value. `options` gives those of a group, for `glob`."""
    key, equals, text = word.partition("=")
    key, name = key.strip(), key.strip("+~ ")
    if not name or not (equals or key.startswith("~")):
        raise InputError(f"Cannot read {word!r}. Write a setting as key=value, with no space around the =.")
    if not equals:
        return (name, []) if name in SEVERAL else (key, None)
    if key.startswith("++") and name.partition(".")[0] in SECTIONS:
        key = name
    return key, read_value(name, text, sweeping, options)


def read_value(key: str, text: str, sweeping: bool, options: Callable[[str], list[str]]) -> Any:
    """Read what follows `key=` by Hydra's grammar. A path or the user's own text needs no quotes."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    is_part = key.startswith("dataset.parts.") and not re.search(r"[][,]", text)
    if key in PATHS and os.path.exists(text):  # noqa: PTH110  Unlike pathlib's, it takes any text.
        return escaped(os.path.abspath(text))  # noqa: PTH100
    if (key in PATHS or is_part or _TEXTS.fullmatch(key)) and not is_quoted:
        if sweeping and key not in ("output", "dataset.pattern") and re.search(r",(?![^{]*\})", text):
            return Swept(read_value(key, own.strip(), False, options) for own in text.split(","))
        if text == "null":
            return None
        return text if key in PATHS or text.startswith("${") else escaped(text)
    if key in SEVERAL:
        text = _QUOTED_OR_STAGE.sub(lambda found: found[1] or f"'{found[0]}'", text)
    try:
        (override,) = OverridesParser.create().parse_overrides([f"key={text}"])
        if isinstance(value := override.value(), Glob):
            return Swept(value.filter(options(key)))
        if isinstance(value, IntervalSweep):
            return Interval(value)
        if not override.is_sweep_override():
            return value
        values = islice(override.sweep_iterator(Transformer.identity), MAX_TRIALS + 1)
        return Swept(map(Override._convert_value, values))
    except (HydraException, ArithmeticError, ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"Cannot read {key}={text}: {str(error).splitlines()[0]}. Write a value, a list as [a,b], or a "
            "sweep as a,b or range(1,5), and put text that has other signs in quotes."
        ) from None
