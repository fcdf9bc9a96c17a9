"""The one error that stands for a user's mistake, and the checks that raise it."""

import difflib
import math
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake that the user can mend. The message names the thing, the cause and the remedy.

    It is a `ValueError`.

    Examples
    --------
    >>> import bovw
    >>> try:
    ...     bovw.imaging.box([[0, 1]], size=4)
    ... except bovw.InputError as error:
    ...     print(error)
    size must be odd, so that the box has a centre. Use 3 or 5.
    """


def message_of(error: Exception) -> str:
    """Say in a line what went wrong."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    return str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"


def nearest(word: str, valid: Iterable[str]) -> str:
    """Return the sentence that offers the valid spelling nearest to `word`."""
    by_lower_case = {name.lower(): name for name in valid}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0)
    return f"Did you mean {by_lower_case[close[0]]!r}?" if close else ""


def check_choice(name: str, value: object, valid: Iterable[str]) -> None:
    valid = list(valid)
    if value not in valid:
        raise InputError(
            f"{name} cannot be {value!r}. {nearest(str(value), valid)} Choose from: {', '.join(valid)}."
        )


def check_range(name: str, value: float, low: float, high: float = math.inf, *, above: bool = False) -> None:
    """Require a finite low ≤ value ≤ high, or low < value with `above`."""
    if not (low <= value <= high and value != math.inf) or (above and value == low):
        lower = f"above {low:g}" if above else f"at least {low:g}"
        upper = f" and at most {high:g}" if high < math.inf else ""
        raise InputError(f"{name} must be {lower}{upper}, not {value}.")
