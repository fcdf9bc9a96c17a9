"""The imports follow the table in docs/architecture.md, and go round in no circle."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PAGE = (CHECKOUT / "docs/architecture.md").read_text(encoding="utf-8")
ALLOWED = dict(re.findall(r"^\| `(\w+)` \|.*→.*\|(.*)\|$", PAGE, re.MULTILINE))
PACKAGES = sorted(path.parent.name for path in CHECKOUT.glob("pipeline/bovw/*/__init__.py"))


def imports_under(root):
    """Each module's imports, also those inside functions and those only for type checking."""
    files = {".".join(path.relative_to(root).with_suffix("").parts): path for path in root.rglob("*.py")}
    found = {}
    for module, path in files.items():
        found[module] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                names = (f"{node.module}.{name.name}" for name in node.names)
                found[module] |= {name if name in files else node.module for name in names}
            elif isinstance(node, ast.Import):
                found[module] |= {name.name for name in node.names}
    return found


IMPORTS = imports_under(CHECKOUT / "pipeline")


def imported_by(package):
    return {
        name for module, names in IMPORTS.items() if module.startswith(f"bovw.{package}.") for name in names
    }


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_what_the_table_allows(package):
    above = list(ALLOWED)[: list(ALLOWED).index(package)]
    allowed = above if "all above" in ALLOWED[package] else re.findall(r"\w+", ALLOWED[package])
    ours = {name.split(".")[1] for name in imported_by(package) if name.startswith("bovw.")}
    assert ours & set(PACKAGES) <= {package, *allowed} <= {package, *above}


def test_only_config_knows_hydra():
    knowing = {
        module for module, names in IMPORTS.items() if any(re.match("hydra|omegaconf", own) for own in names)
    }
    assert {module.split(".")[1] for module in knowing} == {"config"}


def test_the_modules_at_the_top_import_no_package():
    tops = [module for module in IMPORTS if module.count(".") == 1 and module != "bovw.__main__"]
    assert not [name for module in tops for name in IMPORTS[module] if re.match(r"bovw\.\w+\.", name)]


def test_no_imports_go_round_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) > len(IMPORTS) > 100


def test_a_circle_through_a_function_would_be_found(tmp_path):
    (tmp_path / "a.py").write_text("from b import name")
    (tmp_path / "b.py").write_text("def late():\n    import a")
    with pytest.raises(CycleError):
        TopologicalSorter(imports_under(tmp_path)).prepare()
