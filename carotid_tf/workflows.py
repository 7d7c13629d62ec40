"""Finding a workflow by the name that a run, an export or a sidecar stores."""

import importlib
from collections.abc import Mapping
from typing import Any

from carotid_tf.engine.run import Run
from carotid_tf.engine.workflow import Workflow
from carotid_tf.errors import CarotidError

FOLDERS = ("ica", "wall", "pvs")  # A mask that names no workflow is taken for the first one's.


def workflow_named(name: object) -> Workflow | None:
    """Only that one is imported, so that no command waits for the code of another."""
    return importlib.import_module(f"carotid_tf.{name}.workflow").WORKFLOW if name in FOLDERS else None


def workflow_of(run: Run) -> Workflow:
    if not (workflow := workflow_named(name := run.manifest["workflow"])):
        raise CarotidError(f"{run.path}: is a run of the {name} workflow, which this version does not know")
    return workflow


def all_workflows() -> list[Workflow]:
    return list(filter(None, map(workflow_named, FOLDERS)))


def name_in(sidecar: Mapping[str, Any]) -> str:
    return str(sidecar.get("Workflow", FOLDERS[0]))
