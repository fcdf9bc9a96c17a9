"""Build the documentation site into `site/`, from the Markdown pages and the docstrings.

    python docs/make_site.py

It needs the extra `docs`, and no network. A warning, such as a broken link or anchor, fails the build.
"""

import inspect
import re
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import ModuleType

from sphinx.cmd.build import build_main

CHECKOUT = Path(__file__).resolve().parents[1]
SITE = CHECKOUT / "site"
#: The reference lists whatever their `__all__` holds.
MODULES = ("bovw", "bovw.imaging", "bovw.learning.regression")

#: The file of a Markdown link or an <img> tag, without its anchor. An address with a scheme does not match.
_TARGET = re.compile(r'(?:(?<=\]\()|(?<=<img src="))[^:#)"\s]+(?=[#)"])')


def main() -> int:
    shutil.rmtree(SITE, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        write_sources(source)
        options = ["--fail-on-warning", "--quiet", "--conf-dir", str(CHECKOUT / "docs/site")]
        status = build_main(
            [*options, "--doctree-dir", str(Path(scratch, "doctrees")), str(source), str(SITE)]
        )
    if status == 0:
        print(f"Open {SITE / 'index.html'}")
    return status


def write_sources(source: Path) -> None:
    """Lay the pages out as in the checkout, so that their links hold, and add the reference and the menu."""
    readme, changelog, guide = CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", guide_pages()
    for page in (readme, changelog, *guide):
        copy_with_links(page, source)
    (source / "api").mkdir()
    for name in MODULES:
        write_reference(import_module(name), source / "api")
    menu = {
        "Guide": [f"docs/{page.stem}" for page in guide],
        "API reference": [f"api/{name}" for name in MODULES],
        "Project": [changelog.stem],
    }
    with (source / "index.md").open("a", encoding="utf-8") as front:
        for caption, pages in menu.items():
            print("", "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```", sep="\n", file=front)


def guide_pages() -> list[Path]:
    """The pages in the order of the README's table, and then any that it leaves out."""
    rows = re.findall(r"^\|.*", (CHECKOUT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    listed = [CHECKOUT / target for target in _TARGET.findall("\n".join(rows))]
    pages = sorted(CHECKOUT.glob("docs/*.md"))
    return list(dict.fromkeys(page for page in [*listed, *pages] if page in pages))


def copy_with_links(file: Path, source: Path) -> None:
    """Copy a file and all that it links to. The README becomes the front page."""
    readme = CHECKOUT / "README.md"
    copy = source / ("index.md" if file == readme else file.relative_to(CHECKOUT))
    if copy.exists():
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, copy)
    if file.suffix != ".md":
        return

    def follow(target: re.Match[str]) -> str:
        linked = (file.parent / target[0]).resolve()
        if linked.is_file() and linked.is_relative_to(CHECKOUT):  # Sphinx reports the others.
            copy_with_links(linked, source)
        return target[0].replace("README.md", "index.md") if linked == readme else target[0]

    copy.write_text(_TARGET.sub(follow, file.read_text(encoding="utf-8")), encoding="utf-8")


def write_reference(module: ModuleType, folder: Path) -> None:
    """Write a page for each public name, and one that lists them."""
    names = sorted(module.__all__, key=str.lower)
    classes = [name for name in names if inspect.isclass(getattr(module, name))]
    functions = [name for name in names if name not in classes and callable(getattr(module, name))]
    lines = [*heading(module.__name__, "="), f".. automodule:: {module.__name__}", ""]
    for title, kind, group in (("Functions", "function", functions), ("Classes", "class", classes)):
        if not group:
            continue
        # The kind is in the file's name, since some file systems cannot tell `run` from `Run`.
        pages = [f"{kind}/{module.__name__}.{name}" for name in group]
        (folder / kind).mkdir(exist_ok=True)
        for name, page in zip(group, pages, strict=True):
            write_lines(folder / f"{page}.rst", object_page(module, name))
        lines += [*heading(title, "-"), ".. autosummary::", "   :nosignatures:", "", *indented(group), ""]
        lines += [".. toctree::", "   :hidden:", "", *indented(pages), ""]
    write_lines(folder / f"{module.__name__}.rst", lines)


def is_public(name: str, member: object) -> bool:
    return not name.startswith("_") and ":meta private:" not in (member.__doc__ or "")


def object_page(module: ModuleType, name: str) -> list[str]:
    value, lines = getattr(module, name), [*heading(name, "="), f".. currentmodule:: {module.__name__}", ""]
    if not inspect.isclass(value):
        return [*lines, f".. autofunction:: {name}"]
    homes = {
        member: home_of(found) for member, found in inspect.getmembers(value) if is_public(member, found)
    }
    own = [member for member, home in homes.items() if home == "bovw"]
    lines += [f".. autoclass:: {name}"]
    if own:
        lines += [f"   :members: {', '.join(own)}"]
    if inherited := [f"``{member}``" for member, home in homes.items() if home == "sklearn"]:
        lines += ["", f"From scikit-learn's base classes it also has {', '.join(inherited)}."]
    return lines


def home_of(member: object) -> str:
    """The package that defines a method or property, or "" for any other attribute."""
    function = member.fget if isinstance(member, property) else getattr(member, "func", member)
    module = getattr(function, "__module__", None) if inspect.isroutine(function) else None
    return (module or "").partition(".")[0]


def heading(text: str, rule: str) -> list[str]:
    return [text, rule * len(text), ""]


def indented(lines: list[str]) -> list[str]:
    return [f"   {line}" for line in lines]


def write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    sys.exit(main())
