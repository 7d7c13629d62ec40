"""A folder of numbered exports, as TF Serving reads it. Only a prediction loads TensorFlow."""

import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from carotid_tf.engine.model import loaded_once
from carotid_tf.engine.workflow import Workflow
from carotid_tf.errors import CarotidError, naming
from carotid_tf.serving.about import About, require_workflow
from carotid_tf.serving.exported import ExportedModel
from carotid_tf.serving.messages import Tensors

if TYPE_CHECKING:
    from carotid_tf.serving.session import Servable

GRAPH = "saved_model.pb"
DESCRIPTION = "assets.extra/carotid-tf.json"


def find_export(path: str | Path) -> Path | None:
    """`BASE/N` itself, or the highest version in `BASE`. None if the path is neither."""
    versions = [Path(path), *reversed(_versions(Path(path)))]
    return next((version for version in versions if (version / GRAPH).is_file()), None)


class _ExportOnDisk(ExportedModel):
    def _ask(self, signature: str, inputs: Tensors) -> Tensors:
        return loaded_once(_load, Path(self.place), self.identity).predict(signature, inputs)


def open_export(version: Path, workflow: Workflow) -> ExportedModel:
    with naming(version):
        return _ExportOnDisk(str(version), workflow.model, About.parse(_description(version), workflow))


def require_base_for(base: Path, workflow: Workflow) -> None:
    """Refuse a folder in which a new version would go unseen, or displace another kind of model."""
    newest = find_export(base)
    if newest == base:
        raise CarotidError(f"{base}: is a version itself: give the folder that holds it")
    if newest:
        with naming(newest):
            require_workflow(_description(newest), workflow)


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


def _description(version: Path) -> bytes:
    try:
        return (version / DESCRIPTION).read_bytes()
    except OSError as error:
        raise CarotidError(f"is not an export of carotid-tf: {DESCRIPTION}: {error.strerror}") from None


def _load(version: Path) -> "Servable":
    from carotid_tf.serving.session import Servable

    return Servable(version)


def _versions(base: Path) -> list[Path]:
    numbered = (child for child in base.glob("[0-9]*") if child.name.isdecimal())
    return sorted(numbered, key=lambda child: int(child.name))
