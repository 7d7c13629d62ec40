"""Arrays on disk, by name, in archives that hold no code."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.files import atomic


def save_arrays(path: Path, arrays: Mapping[str, Any], compress: bool = False) -> None:
    with atomic(path) as draft:
        (np.savez_compressed if compress else np.savez)(draft, **arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """In the order in which they were saved."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise CarotidError(f"{path}: is missing or damaged: {error}") from None
