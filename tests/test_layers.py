"""The imports follow the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PAGE = (CHECKOUT / "docs/architecture.md").read_text(encoding="utf-8")
ALLOWED = dict(re.findall(r"^\| `(\w+)` \|.*→.*\|(.*)\|$", PAGE, re.MULTILINE))
PACKAGES = sorted(path.parent.name for path in CHECKOUT.glob("pipeline/bovw/*/__init__.py"))


def imported(package):
    for path in (CHECKOUT / "pipeline/bovw" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{name.name}".split(".") for name in node.names)
            elif isinstance(node, ast.Import):
                yield from (name.name.split(".") for name in node.names)


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_what_the_table_allows(package):
    above = list(ALLOWED)[: list(ALLOWED).index(package)]
    allowed = above if "all above" in ALLOWED[package] else re.findall(r"\w+", ALLOWED[package])
    names = list(imported(package))
    assert {name[1] for name in names if name[0] == "bovw"} & set(PACKAGES) <= {package, *allowed}
    assert package == "experiment" or not any(name[0] == "hydra" for name in names)
