"""Finding a workflow by the name that a run, an export or a sidecar stores.

Only the one that is asked for is imported, so that no command waits for the code of another.
"""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from carotid_tf.errors import CarotidError
from carotid_tf.measure.mask_files import MaskKind

if TYPE_CHECKING:
    from carotid_tf.engine.run import Run
    from carotid_tf.engine.workflow import Workflow

FOLDERS = ("ica", "wall", "pvs")  # A mask that names no workflow is taken for the first one's.


def workflow_named(name: object) -> "Workflow | None":
    return importlib.import_module(f"carotid_tf.{name}.workflow").WORKFLOW if name in FOLDERS else None


def masks_of(name: object) -> MaskKind | None:
    """The `masks` of the workflow of this name, without the rest of it."""
    return importlib.import_module(f"carotid_tf.{name}.masks").MASKS if name in FOLDERS else None


def workflow_of(run: "Run") -> "Workflow":
    if not (workflow := workflow_named(name := run.manifest["workflow"])):
        raise CarotidError(f"{run.path}: is a run of the {name} workflow, which this version does not know")
    return workflow


def name_in(sidecar: Mapping[str, Any]) -> str:
    return str(sidecar.get("Workflow", FOLDERS[0]))
