"""The names that `encoding=` takes."""

from bovw.encoding.encoder import Encoder
from bovw.encoding.fisher import Fisher
from bovw.encoding.histogram import Histogram
from bovw.encoding.soft import SoftHistogram
from bovw.encoding.vlad import Vlad

ENCODERS: dict[str, type[Encoder]] = {
    "histogram": Histogram,
    "soft": SoftHistogram,
    "vlad": Vlad,
    "fisher": Fisher,
}
