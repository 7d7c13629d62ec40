"""A folder of numbered exports, as TF Serving reads it. Only `load_finder` loads TensorFlow."""

import json
import tempfile
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf import __version__
from carotid_tf.engine.runtime import start_keras
from carotid_tf.errors import CarotidError, naming
from carotid_tf.ica.arteries import Finder
from carotid_tf.serving.window import read_window, window_request

FORMAT = 1
GRAPH = "saved_model.pb"
DESCRIPTION = "assets.extra/carotid-tf.json"


def find_export(path: str | Path) -> Path | None:
    """`BASE/N` itself, or the highest version in `BASE`. None if the path is neither."""
    versions = [Path(path), *reversed(_versions(Path(path)))]
    return next((version for version in versions if (version / GRAPH).is_file()), None)


def export_identity(version: Path, workflow: str = "ica") -> str:
    """The identity of the run that was exported."""
    with naming(version):
        try:
            return identity_in((version / DESCRIPTION).read_bytes(), workflow)
        except OSError as error:
            raise CarotidError(f"is not an export of carotid-tf: {DESCRIPTION}: {error.strerror}") from None


def load_finder(version: Path) -> Finder:
    export_identity(version)
    start_keras()
    from carotid_tf.serving.session import Servable

    servable = Servable(version)

    def find(head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = servable.predict("window", window_request(head))
        with naming(version):
            return read_window(outputs)

    return find


def describe(workflow: str, identity: str, facts: Mapping[str, Any]) -> str:
    """What an export says about itself, in a file and through its `about` signature."""
    return json.dumps(
        {"format": FORMAT, "version": __version__, "workflow": workflow, "model": identity, **facts}
    )


def identity_in(description: bytes, workflow: str = "ica") -> str:
    """The model that a description names, if it is one that this version can use for `workflow`."""
    try:
        about = json.loads(description)
        if about["format"] > FORMAT:
            raise CarotidError(f"has export format {about['format']}, above {FORMAT}: upgrade carotid-tf")
        if about["workflow"] != workflow:
            raise CarotidError(
                f"holds a model of the {about['workflow']} workflow, but this needs {workflow}"
            )
        return str(about["model"])
    except (ValueError, KeyError, TypeError):
        raise CarotidError("the model's description is damaged") from None


def require_base_for(base: Path, workflow: str) -> None:
    """Refuse a folder in which a new version would go unseen, or displace another kind of model."""
    newest = find_export(base)
    if newest == base:
        raise CarotidError(f"{base}: is a version itself: give the folder that holds it")
    if newest:
        export_identity(newest, workflow)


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
