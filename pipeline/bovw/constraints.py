"""What a setting may be, stated beside its type: `step: Annotated[int, Within(1, 4096)] = 8`."""

import math
from collections.abc import Collection
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from bovw.errors import InputError, check_choice, check_range


class Within(NamedTuple):
    low: float
    high: float = math.inf
    #: `low` itself is refused.
    above: bool = False


class OneOf(NamedTuple):
    choices: Collection[str]


class Constrained:
    """The base of dataclasses whose fields have such constraints. They hold for each item of a tuple."""

    def __post_init__(self) -> None:
        for name, hint in _constrained(type(self).__mro__).items():
            value, (constraint,) = getattr(self, name), hint.__metadata__
            for item in (
                value if get_origin(hint.__origin__) is tuple or isinstance(value, tuple) else [value]
            ):
                if item is None and type(None) in get_args(hint.__origin__):
                    continue
                if isinstance(constraint, OneOf):
                    check_choice(name, item, constraint.choices)
                elif hint.__origin__ is int and not isinstance(item, Integral):
                    raise InputError(f"{name} must be a whole number, not {item!r}.")
                else:
                    check_range(name, item, constraint.low, constraint.high, above=constraint.above)


@cache
def _constrained(classes: tuple[type, ...]) -> dict[str, Any]:
    """A field that a subclass gives another default keeps its constraint."""
    hints = [item for own in reversed(classes) for item in get_type_hints(own, include_extras=True).items()]
    return {name: hint for name, hint in hints if hasattr(hint, "__metadata__")}
