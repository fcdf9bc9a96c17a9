"""The channels that a model's images have, and which of them each vocabulary is made for."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bovw.errors import check_range
from bovw.imaging.reading.decoding import Picture, UnreadableImage
from bovw.imaging.reading.pixels import MAX_CHANNELS


class OtherChannels(UnreadableImage):
    def __str__(self) -> str:
        return f"Cannot use {self.args[0]}: {self.reason}."


@dataclass(frozen=True)
class Bands:
    count: int = 3
    #: They are not grey or RGB, so each is described on its own.
    separate: bool = False

    def __post_init__(self) -> None:
        check_range("The number of channels", self.count, 1 + self.separate, MAX_CHANNELS)

    @classmethod
    def of(cls, picture: Picture) -> "Bands":
        return cls(picture.channels, picture.channels > 1 and not picture.is_rgb)

    @classmethod
    def commonest(cls, images: Iterable["Bands"]) -> "Bands":
        """Return the channels that take most of these images."""
        counts = Counter(images)

        def support(bands: Bands) -> tuple[int, int, int, bool]:
            taken = sum(count for other, count in counts.items() if bands.takes(other))
            return taken, counts[bands], bands.count, bands.separate

        return max(counts, key=support)

    def __str__(self) -> str:
        if self.separate:
            return f"{self.count} channels"
        return "1 channel (grey)" if self.count == 1 else "3 channels (RGB)"

    def takes(self, other: "Bands") -> bool:
        """Grey and RGB stand for each other. Otherwise only the number counts, as an array tells no more."""
        return self.count == other.count or not (self.separate or other.separate)

    def refusal(self, other: "Bands", owners: str = "the model's images") -> str:
        """Say why an image with `other` channels is not taken."""
        return f"it has {other}, and {owners} have {self}"

    def groups(self, colour: bool) -> list[tuple[int, ...]]:
        """Return the channels that are described together: each alone, or three at a time for colour."""
        if not colour:
            return [(index,) for index in range(self.count)]
        if self.count == 2:
            return [(0, 1, 1)]
        starts = [min(start, self.count - 3) for start in range(0, self.count, 3)]
        return [(start, start + 1, start + 2) for start in starts]


def common_alpha(readings: Sequence[str | None]) -> str | None:
    """Return one reading of the alpha band from each image's own, or None if no image has such a band."""
    if not any(readings):
        return None
    return "channel" if 2 * readings.count("channel") > len(readings) else "opacity"
