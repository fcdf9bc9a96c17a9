"""Sphinx's settings. `docs/make_site.py` gathers the pages and runs it."""

import tomllib
from pathlib import Path

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

project = "bovw"
with (Path(__file__).parents[2] / "pyproject.toml").open("rb") as file:
    release = tomllib.load(file)["project"]["version"]
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
]

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 4
# Dashes only: a quoted value must stay as it is typed.
smartquotes_action = "D"

# In a docstring, `name` links to that function or class, and is plain code if there is none.
default_role = "py:obj"
# The docstrings give the types, with their shapes.
autodoc_typehints = "none"
autosummary_generate = False
napoleon_google_docstring = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"bovw {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
copybutton_prompt_text = r">>> |\.\.\. |\$ "
copybutton_prompt_is_regexp = True


def allow_pages_outside_the_menu(app: Sphinx, environment: BuildEnvironment) -> None:
    """A page such as `datasets/README.md` is there because another links to it."""
    for page in environment.found_docs:
        environment.metadata[page]["orphan"] = True


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("env-updated", allow_pages_outside_the_menu)
