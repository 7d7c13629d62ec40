"""A folder of numbered exports, as TF Serving reads it. Only `load_finder` loads TensorFlow."""

import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np

from carotid_tf.engine.runtime import start_keras
from carotid_tf.errors import CarotidError, naming
from carotid_tf.serving.about import About
from carotid_tf.serving.window import read_window, window_request

GRAPH = "saved_model.pb"
DESCRIPTION = "assets.extra/carotid-tf.json"


def find_export(path: str | Path) -> Path | None:
    """`BASE/N` itself, or the highest version in `BASE`. None if the path is neither."""
    versions = [Path(path), *reversed(_versions(Path(path)))]
    return next((version for version in versions if (version / GRAPH).is_file()), None)


def read_about(version: Path, workflow: str = "ica") -> About:
    with naming(version):
        try:
            return About.parse((version / DESCRIPTION).read_bytes(), workflow)
        except OSError as error:
            raise CarotidError(f"is not an export of carotid-tf: {DESCRIPTION}: {error.strerror}") from None


def load_finder(version: Path) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    read_about(version)
    start_keras()
    from carotid_tf.serving.session import Servable

    servable = Servable(version)

    def find(head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = servable.predict("window", window_request(head))
        with naming(version):
            return read_window(outputs)

    return find


def require_base_for(base: Path, workflow: str) -> None:
    """Refuse a folder in which a new version would go unseen, or displace another kind of model."""
    newest = find_export(base)
    if newest == base:
        raise CarotidError(f"{base}: is a version itself: give the folder that holds it")
    if newest:
        read_about(newest, workflow)


def add_version(base: Path, write: Callable[[Path], None]) -> Path:
    """Have a draft written, then give it the next number. A server would load a numbered folder at once."""
    try:
        base.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=base, prefix=".partial-") as folder:
            draft = Path(folder, "draft")
            write(draft)
            highest = max((int(version.name) for version in _versions(base)), default=0)
            free = (base / str(number) for number in count(highest + 1))
            return next(version for version in free if _claim(draft, version))
    except OSError as error:
        raise CarotidError(f"{base}: cannot be written: {error.strerror or error}") from error


def _claim(draft: Path, version: Path) -> bool:
    """Renaming never replaces a folder that holds files, so of two exports at once only one gets a number."""
    try:
        draft.rename(version)
    except OSError:
        if not version.exists():
            raise
        return False
    return True


def _versions(base: Path) -> list[Path]:
    numbered = (child for child in base.glob("[0-9]*") if child.name.isdecimal())
    return sorted(numbered, key=lambda child: int(child.name))
