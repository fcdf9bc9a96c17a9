"""How a data set is to be read (`Layout`), and what reading it gives (`Listing`)."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bovw.errors import InputError

PARTS = {
    **dict.fromkeys(("train", "training", "trainval", "trn", "entrenamiento", "treino", "训练集"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "validacion", "验证集"), "val"),
    **dict.fromkeys(("test", "testing", "holdout", "tst", "prueba", "teste", "测试集"), "test"),
}
# Words that say nothing of what a folder's images show.
_FILLER = re.compile(
    r"(data)?sets?|data|images?|imgs?|jpe?g(images)?|png|pics?|pictures?|photos?|files?|split|part|batch|fold|v"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+")
_JOINED = re.compile(rf"({'|'.join(PARTS)})({_FILLER.pattern})")


@dataclass(frozen=True)
class Columns:
    """A label table's columns, where their titles do not tell."""

    #: The table's column of paths, file names or ids.
    path: str | None = None
    #: The table's column of labels.
    label: str | None = None
    #: The table's column of groups, whose images stay on one side of every split.
    group: str | None = None
    #: The table's column that says train, val or test.
    split: str | None = None


@dataclass(frozen=True)
class Parts:
    """The folders of a given split, where their names do not tell."""

    #: The folder or folders to train on. `[]` says that there is none.
    train: tuple[str, ...] | None = None
    #: The folder or folders to choose settings on.
    val: tuple[str, ...] | None = None
    #: The folder or folders to test on.
    test: tuple[str, ...] | None = None

    def names(self) -> list[str]:
        return [name for names in vars(self).values() for name in set(names or ())]


@dataclass(frozen=True)
class Layout:
    """What the user has said of a data set's shape. Whatever is None is inferred."""

    parts: Parts = Parts()
    #: The level of folders that holds the classes, from 1, not counting parts. -1 is each image's own folder.
    level: int | None = None
    #: A regular expression whose first group takes the label from a file's name.
    pattern: str | None = None
    columns: Columns = Columns()
    #: The folder of a label table's images.
    images: str | None = None
    #: Count segmentation masks as images. By default they are left out.
    keep_masks: bool | None = None
    #: The encoding of the names in an archive, such as `gbk` or `cp932`, where that is not UTF-8.
    name_encoding: str | None = None

    def __post_init__(self) -> None:
        if self.level == 0:
            raise InputError("level cannot be 0. The top folders are 1, and each image's own folder is -1.")
        if self.pattern is not None:
            _check_pattern(self.pattern)
        if self.name_encoding is not None:
            try:
                b"a".decode(self.name_encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"name_encoding cannot be {self.name_encoding!r}. Name one such as gbk, cp932 or cp866."
                ) from None
        named = self.parts.names()
        if len(set(named)) < len(named):
            raise InputError(f"parts has {max(named, key=named.count)!r} twice. Give it to one part.")

    def part_of(self, name: str) -> str | None:
        """Return "train", "val" or "test" for a name such as `Training`, `seg_test` or `val2017`."""
        chosen = vars(self.parts)
        for part, names in chosen.items():
            if name in (names or ()):
                return part
        found = {PARTS[word] for word in words(name) if word in PARTS}
        if found == {"train", "val"}:
            found = {"train"}
        if len(found) != 1:
            return None
        part = found.pop()
        return part if chosen[part] is None else None


INFERRED = Layout()


@dataclass(frozen=True, slots=True)
class Item:
    """`name` is the POSIX path from the data set's root; `part` is "train", "val", "test" or None."""

    path: Path
    name: str
    label: str
    part: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class Listing:
    """`items` are sorted by name. `ignored` names what is hidden, not an image, or has no label."""

    root: Path
    items: tuple[Item, ...]
    ignored: tuple[str, ...] = ()
    empty_classes: tuple[str, ...] = ()
    #: Sentences that stand beside the metrics.
    notes: tuple[str, ...] = ()
    #: Sentences on how it was read. A run starts with them.
    reading: tuple[str, ...] = ()
    #: Each image's name, and a reason that suits one or many, as in "Left out 3 files: no label in test/".
    left_out: tuple[tuple[str, str], ...] = ()
    #: Whether another level of folders could hold the classes.
    other_levels: bool = False


class Ambiguous(InputError):
    """A data set that can be read in several ways. `readings` gives the meaning of each setting."""

    def __init__(self, problem: str, readings: Mapping[str, str]) -> None:
        lines = [f"  {setting}    {meaning}" for setting, meaning in readings.items()]
        super().__init__("\n".join([f"{problem} Add one of these settings:", *lines]))


def setting(key: str, value: object) -> str:
    """Write a key of `dataset` with its value, ready for a shell."""
    return f"dataset.{key}={shlex.quote(str(value))}"


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """The words of a name in lower case, without numbers or filler: `segTrain_set2` has seg and train."""
    found = (word.lower() for word in _WORD.findall(name))
    split = (joined[1] if (joined := _JOINED.fullmatch(word)) else word for word in found)
    return tuple(word for word in split if not _FILLER.fullmatch(word))


def is_filler(name: str) -> bool:
    """Whether a name, such as `images` or `batch_2`, has words and none of them says anything."""
    return not words(name) and len("".join(_WORD.findall(name))) > 1


def composed(text: str) -> str:
    """Make text that looks the same equal: accents join their letters, and a no-break space is a space."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def listed(names: Sequence[str], most: int = 10) -> str:
    """List the first names, and count the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def some(names: Iterable[str], most: int = 4) -> str:
    """List the distinct names that sort first, and count the rest."""
    return listed(sorted(set(names)), most)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _check_pattern(pattern: str) -> None:
    example = r"For dog.123.jpg, write '^([a-z]+)\.'"
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"pattern is not a regular expression: {error}. {example}") from None
    if "label" not in compiled.groupindex and compiled.groups == len(compiled.groupindex):
        raise InputError(f"pattern needs a group in round brackets, which takes the label. {example}")
