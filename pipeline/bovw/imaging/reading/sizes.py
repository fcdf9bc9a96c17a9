"""The (width, height) to which a picture is shrunk or enlarged.

The longest side decides, but that would leave a strip too thin for any descriptor. So a strip keeps, or is
given, a usable short side, as far as a bound on its length allows.
"""

Size = tuple[int, int]

#: A strip is more than this many times as long as it is wide.
STRIP_RATIO = 10
#: The short side that a strip is brought to, and the length that it does not pass for that.
STRIP_SIDE, STRIP_LENGTH = 32, 8000


def shrunk(size: Size, max_size: int | None, spare_strips: bool = True) -> Size:
    if max_size is None:
        return size
    factor = _factor(size, max_size) if spare_strips else max_size / max(size)
    return scaled(size, factor) if factor < 1 else size


def enlarged(size: Size, min_size: int | None) -> Size:
    factor = 1 if min_size is None else _factor(size, min_size)
    return scaled(size, factor) if factor > 1 else size


def _factor(size: Size, longest: int) -> float:
    short, long = sorted(size)
    if long <= STRIP_RATIO * short:
        return longest / long
    return max(longest / long, min(min(STRIP_SIDE, longest) / short, STRIP_LENGTH / long))


def scaled(size: tuple[int, ...], factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
