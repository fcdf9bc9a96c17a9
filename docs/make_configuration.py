"""Write the tables of docs/configuration.md from the stages' dataclasses and their `#:` comments."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path

from bovw.config.schema import FIXED, ONE_OF, stage_schemas
from bovw.files import write_text
from bovw.locations import shipped
from bovw.specs import label

PAGE = Path(__file__).with_name("configuration.md")

_BLOCK = re.compile(r"<!-- keys: (\w+) -->\n.*?<!-- end -->", re.DOTALL)
_COMMENTED_FIELD = re.compile(r"((?:^ +#: .*\n)+) +(\w+):", re.MULTILINE)


def with_tables(page: str) -> str:
    return _BLOCK.sub(lambda found: f"<!-- keys: {found[1]} -->\n{_tables(found[1])}\n<!-- end -->", page)


def _tables(section: str) -> str:
    schemas = {kind: schema for prefix, kind, schema in stage_schemas() if prefix.split(".")[0] == section}
    return "\n\n".join(filter(None, [_choices(section, schemas), _keys(section, schemas)]))


def _choices(section: str, schemas: dict[str | None, type]) -> str:
    """The first line of an option's file, or of its dataclass's docstring, says what it is."""
    said = {kind: str(schema.__doc__).splitlines()[0] for kind, schema in schemas.items() if kind}
    for path in (shipped("conf") / section).glob("*.yaml"):
        said[path.stem] = path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
    rows = [[f"`{name}`", said[name]] for name in sorted(said)]
    return _table([f"`{section}=`", "What it is"], rows) if rows else ""


def _keys(section: str, schemas: dict[str | None, type]) -> str:
    kinds = defaultdict(list)
    for kind, schema in schemas.items():
        for row in _settings(section, schema):
            kinds[row].append(f"`{kind}`")
    prefix = section if section in FIXED | ONE_OF else f"{section}.NAME"
    rows = [
        [f"`{prefix}.{name}`", "all" if len(own) == len(schemas) else ", ".join(own), f"`{default}`", meaning]
        for (name, default, meaning), own in kinds.items()
    ]
    header = ["Key", "Kinds", "Default", "Meaning"]
    if section in FIXED:
        header, *rows = ([key, *rest] for key, _, *rest in (header, *rows))
    return _table(header, rows)


def _settings(section: str, schema: type) -> Iterator[tuple[str, str, str]]:
    comments = {
        name: " ".join(comment.replace("#:", "").split())
        for base in reversed(schema.__mro__[:-1])
        if base.__module__.startswith("bovw.")
        for comment, name in _COMMENTED_FIELD.findall(inspect.getsource(base))
    }
    for field in fields(schema):
        if is_dataclass(field.default):
            for name, *rest in _settings(section, type(field.default)):
                yield f"{field.name}.{name}", *rest
            continue
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        yield field.name, label(default), comments.get(field.name, "")


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    write_text(PAGE, with_tables(PAGE.read_text(encoding="utf-8")))
