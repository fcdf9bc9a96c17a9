"""Names in an archive that are not UTF-8. Windows packs them in its own code page, and does not say which."""

import re
import unicodedata
import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from bovw.data.layout import Ambiguous, composed, setting, some

_UTF8_FLAG = 0x800
_CODE_PAGES = {
    "gbk": "simplified Chinese",
    "cp950": "traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp866": "Cyrillic",
    "cp852": "Central European",
    "cp850": "Western European",
    "cp1252": "Western European",
}


def require_legible(archive: Path, labels: Collection[str]) -> None:
    """Refuse labels that come from a zip's names and are garbled, showing them in each likely encoding."""
    garbled = [label for label in labels if not label.isascii() and not _is_western(label)]
    if not garbled or not zipfile.is_zipfile(archive):
        return
    with zipfile.ZipFile(archive) as zipped:
        unmarked = {info.filename for info in zipped.infolist() if not info.flag_bits & _UTF8_FLAG}
    names = {composed(part): part for name in unmarked for part in name.split("/")}
    raw = []
    for label in garbled:
        # A backslash may be half of a character, and so have cut the label short.
        found = names.get(label) or next((names[name] for name in names if label in name), "")
        if found:
            with suppress(UnicodeError):
                raw.append(found.encode("cp437"))
    readings = {}
    for encoding, script in _CODE_PAGES.items():
        with suppress(UnicodeError):
            decoded = [name.decode(encoding) for name in raw]
            categories = {unicodedata.category(sign)[0] for sign in "".join(decoded) if not sign.isascii()}
            if categories.isdisjoint("SC"):  # No symbols, and no control characters.
                readings[setting("name_encoding", encoding)] = f"{script}: {some(decoded)}"
    if raw:
        raise Ambiguous(
            f"The names in {archive} are not UTF-8, and it does not say which encoding they have, so the "
            f"classes come out as {some(garbled)}.",
            readings or {setting("name_encoding", "cp437"): "as they are; or name another code page"},
        )


def _is_western(label: str) -> bool:
    """A zip's names are in code page 437 by default. Other scripts come out as signs and odd letters."""
    foreign = [sign for sign in label if not sign.isascii() and sign not in "°ºª"]
    if not all(unicodedata.name(sign, "").startswith("LATIN") for sign in foreign):
        return False
    accented = [word for word in re.findall(r"[^\W\d_]{2,}", label) if not word.isascii()]
    return all(re.search("[A-Za-z]", word) and (word.isupper() or word[1:].islower()) for word in accented)
