"""The JSON file beside an image or a table."""

import json
from pathlib import Path
from typing import Any

from carotid_tf.errors import CarotidError


def sidecar_path(image: Path) -> Path:
    return image.with_name(image.name.removesuffix(".gz")).with_suffix(".json")


def read_sidecar(image: Path) -> dict[str, Any]:
    """The JSON beside an image. It is empty if there is none."""
    path = sidecar_path(image)
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise CarotidError(f"{path}: cannot be read as JSON: {error}") from error
    if not isinstance(content, dict):
        raise CarotidError(f"{path}: should hold a JSON object")
    return content
