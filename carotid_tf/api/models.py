"""Finding the model that a user names."""

from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.engine.model import Facts, Model, RunModel, loaded_once
from carotid_tf.engine.run import MANIFEST, Run
from carotid_tf.engine.workflow import Workflow
from carotid_tf.errors import CarotidError
from carotid_tf.recipes.constants import Constants
from carotid_tf.workflows import workflow_of

BUNDLED = "bundled"


def open_run(name: str | Path | None, workflow: str | None = None) -> Run:
    """A finished run. No name, or "bundled", is the model that ships with the package."""
    shipped = Path(str(files("carotid_tf.saved_models"))) / BUNDLED
    return Run.finished(shipped if name is None or name == BUNDLED else Path(name).absolute(), workflow)


def open_model(workflow: Workflow, model: str | Path | None, server: str | None = None) -> Model:
    """The workflow's model in a run folder, in an export, on a server or, by default, in the package."""
    if server and model:
        raise CarotidError("give a model or a server, not both")
    if server:
        from carotid_tf.serving.client import connect

        return connect(server, workflow)
    if model and model != BUNDLED and not Path(model, MANIFEST).exists():
        from carotid_tf.serving.saved import find_export, open_export

        if not (export := find_export(Path(model).absolute())):
            raise CarotidError(f"{model}: is neither a run folder nor an export")
        return open_export(export, workflow)
    if not model and not workflow.model.is_bundled:
        raise CarotidError(f"give a model or a server: no {workflow.name} model ships with the package")
    run, kind = open_run(model, workflow.name), workflow.model
    return _StoredRun(run.path, run.identity(), run.constants(kind.constants), kind.facts.of(run))


@dataclass(frozen=True)
class _StoredRun:
    """The `Model` in a run folder. It is small enough to send to a worker, and each process loads it once."""

    path: Path
    identity: str
    constants: Constants
    facts: Facts

    @property
    def networks(self) -> Collection[str]:
        return tuple(self._loaded.networks)

    def predict(self, name: str, batch: np.ndarray) -> np.ndarray:
        return self._loaded.predict(name, batch)

    def __call__(self, head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The window that a `Windowed` model finds in a head, and its corner."""
        return self._loaded(head)

    @property
    def _loaded(self) -> Any:
        return loaded_once(_load_run, self.path, self.identity)


def _load_run(folder: Path) -> RunModel:
    run = Run.open(folder)
    return workflow_of(run).model.load(run)
