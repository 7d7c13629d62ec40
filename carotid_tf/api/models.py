"""Finding the model that a user names."""

import pkgutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from carotid_tf.engine.run import MANIFEST, Run
from carotid_tf.engine.runtime import start_keras
from carotid_tf.errors import CarotidError, naming
from carotid_tf.ica.arteries import Finder
from carotid_tf.recipes.constants import IcaConstants

BUNDLED = "bundled"

_loading = threading.Lock()


class NamedFinder(Finder, Protocol):
    @property
    def identity(self) -> str:
        """A name that changes whenever the model's weights or constants do."""


@dataclass(frozen=True)
class Stored:
    """A model on disk. It is small enough to send to a worker, and each process loads it once."""

    load: Callable[[Path], Any]
    path: Path
    identity: str

    @property
    def loaded(self) -> Any:
        with _loading:
            return _load(self)


@dataclass(frozen=True)
class _StoredFinder:
    model: Stored
    constants: IcaConstants

    @property
    def identity(self) -> str:
        return self.model.identity

    def __call__(self, head: np.ndarray) -> Any:
        return self.model.loaded(head)


@dataclass(frozen=True)
class _RunLoader:
    model_class: str

    def __call__(self, path: Path) -> Any:
        return pkgutil.resolve_name(self.model_class)(Run.open(path))


def stored_model(run: Run, model_class: str) -> Stored:
    """A run's model, as a class given as "module:Class". That imports Keras, so it is loaded late."""
    return Stored(_RunLoader(model_class), run.path, run.identity())


def open_run(name: str | Path | None, workflow: str | None = None) -> Run:
    """A finished run. No name, or "bundled", is the model that ships with the package."""
    shipped = Path(str(files("carotid_tf.saved_models"))) / BUNDLED
    return Run.finished(shipped if name is None or name == BUNDLED else Path(name).absolute(), workflow)


def open_finder(model: str | Path | None, server: str | None = None) -> NamedFinder:
    """The carotid model in a run folder, in an export, on a server or, by default, in the package."""
    if server and model:
        raise CarotidError("give a model or a server, not both")
    if server:
        from carotid_tf.serving.client import connect

        return connect(server)
    if model and model != BUNDLED and not Path(model, MANIFEST).exists():
        from carotid_tf.serving.saved import find_export, load_finder, read_about

        if not (export := find_export(Path(model).absolute())):
            raise CarotidError(f"{model}: is neither a run folder nor an export")
        about = read_about(export)
        with naming(export):
            return _StoredFinder(Stored(load_finder, export, about.identity), about.constants(IcaConstants))
    run = open_run(model, "ica")
    return _StoredFinder(stored_model(run, "carotid_tf.ica.model:CarotidModel"), run.constants(IcaConstants))


@lru_cache(maxsize=2)
def _load(model: Stored) -> Any:
    start_keras()
    return model.load(model.path)
