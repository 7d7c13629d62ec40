"""Turning templates, pictures and charts into HTML that needs no network."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from carotid_tf import __version__
from carotid_tf.files import write_text, writing


def write_page(template: str, path: Path, **content: Any) -> Path:
    """Fill a template. All text is escaped."""
    write_text(path, _TEMPLATES.get_template(template).render(version=__version__, **content))
    return path


def is_our_page(path: Path) -> bool:
    with writing(path):
        return b"<footer>carotid-tf " in path.read_bytes()


def embedded(picture: Image.Image, kind: str = "jpeg") -> str:
    """The picture as a `data:` URL."""
    stream = io.BytesIO()
    picture.save(stream, kind, quality=90, subsampling=0)
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"


def css_colour(rgb: Sequence[int]) -> str:
    return f"#{bytes(rgb).hex()}"


def number(value: Any) -> str:
    """A figure to three digits, or a dash for none."""
    if value is None:
        return "\N{EN DASH}"
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def heading(column: str) -> str:
    """`mean_diameter_mm` becomes `mean diameter (mm)`."""
    spellings = {
        "mm": "(mm)",
        "mm3": "(mm\N{SUPERSCRIPT THREE})",
        "percent": "(%)",
        "iou": "IoU",
        "dice": "Dice",
        "nascet": "NASCET",
        "sd": "SD",
    }
    return " ".join(spellings.get(word, word) for word in column.split("_"))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("carotid_tf.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(embedded=embedded, number=number, heading=heading)
