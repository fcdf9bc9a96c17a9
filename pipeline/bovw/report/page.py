"""A template to one HTML file that needs no other."""

import base64
import io
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from PIL import Image

from bovw.files import write_text
from bovw.results.tables import percent


def write_page(path: Path, template: str, **context: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "thousands": "{:,}".format, "inline": _inline}
    # Jinja's own cannot spell a folder's name that is not UTF-8.
    environment.filters["urlencode"] = lambda link: quote(os.fsencode(link))
    write_text(path, environment.get_template(template).render(context))


def _inline(picture: Image.Image | bytes) -> str:
    """Bytes are those of a PNG file."""
    if isinstance(picture, bytes):
        return "data:image/png;base64," + base64.b64encode(picture).decode()
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
