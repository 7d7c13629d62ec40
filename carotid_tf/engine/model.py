"""A trained model: the handle that a workflow predicts with, and what it declares for an export.

Nothing here loads Keras, since the client of a server needs none.
"""

import pkgutil
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from carotid_tf.engine.run import Run
from carotid_tf.engine.runtime import start_keras
from carotid_tf.engine.tiling import Tiler
from carotid_tf.errors import CarotidError
from carotid_tf.recipes.constants import Constants

_loading = threading.Lock()


class Facts(BaseModel):
    """What a model's callers must know of its run, besides the constants. An export's description has it."""

    model_config = ConfigDict(frozen=True)

    spacing_mm: float = Field(gt=0, allow_inf_nan=False)  # Of the voxels that the model takes.

    @classmethod
    def of(cls, run: Run) -> Self:
        raise NotImplementedError


class Model(Protocol):
    """The handle on a model, which is alike for a run, an export and a server."""

    @property
    def identity(self) -> str:
        """A name that changes whenever the model's weights or constants do."""

    @property
    def constants(self) -> Any: ...

    @property
    def facts(self) -> Any: ...

    @property
    def networks(self) -> Collection[str]:
        """The names that `predict` takes. An export of release 0.1.0 has none."""

    def predict(self, name: str, batch: np.ndarray) -> np.ndarray:
        """One network's float32 output for a batch."""


class TraceableNetwork(Protocol):
    """A function of a batch, such as a `Predictor`. `xp` is NumPy or, in an exported graph, `keras.ops`."""

    @property
    def input_shape(self) -> tuple[int | None, ...]: ...

    def __call__(self, batch: Any, xp: Any = np) -> Any: ...


@dataclass(frozen=True)
class Network:
    """One network of a model, from a float tensor to a float tensor. Both parts are made on first use."""

    load: Callable[[], TraceableNetwork]
    example: Callable[[], np.ndarray]  # A small batch, on which an export is checked and a server warms up.
    input_name: str = "volumes"
    output_name: str = "probabilities"

    @cached_property
    def predictor(self) -> TraceableNetwork:
        return self.load()


@dataclass(frozen=True, eq=False)
class Tiled:
    """A model that predicts every voxel of a volume. Its export has the signature `volume`."""

    of_volume: Callable[[Any, Any, Tiler], Any]  # Takes the volume, `xp` and the way to tile.
    example: np.ndarray


@dataclass(frozen=True, eq=False)
class Windowed:
    """A model that finds a window in a head, and predicts there. Its export has `window` and `volume`."""

    find: Callable[[Any, Any], tuple[Any, Any]]  # From the head and `xp` to the probabilities and the corner.
    # From those two, the shape of the head and `xp` to the window in its place among zeros.
    place: Callable[[Any, Any, Any, Any], Any]
    example: np.ndarray
    small_example: np.ndarray  # Warms a server up, since a whole head is too large to store.


class RunModel:
    """A finished run's networks, in this process. Each workflow has a subclass."""

    networks: Mapping[str, Network]

    def __init__(self, run: Run) -> None:
        self.run = run

    @cached_property
    def identity(self) -> str:
        return self.run.identity()

    def predict(self, name: str, batch: np.ndarray) -> np.ndarray:
        require_network(name, self.networks)
        return np.asarray(self.networks[name].predictor(np.asarray(batch, np.float32)), np.float32)

    def signatures(self) -> Tiled | Windowed:
        """The whole model, as an export offers it beside the single networks."""
        raise NotImplementedError


@dataclass(frozen=True)
class ModelKind:
    """What all the models of a workflow have in common."""

    run_model: str  # A `RunModel`, as "module:Class". That imports Keras, so it is resolved late.
    constants: type[Constants]
    facts: type[Facts]
    served_as: str  # Its name on a server, unless the URL gives another.
    is_bundled: bool = False  # Whether the package ships one, which is then the default.
    # For a `Windowed` model: from a head and the constants to the uint8 voxels that its signature takes.
    to_bytes: Callable[[np.ndarray, Any], np.ndarray] | None = None

    def load(self, run: Run, **options: Any) -> RunModel:
        return pkgutil.resolve_name(self.run_model)(run, **options)

    def in_bytes(self, head: np.ndarray, constants: Constants) -> np.ndarray:
        if self.to_bytes is None:
            raise TypeError(f"{self.run_model} has no signature `window`")
        return self.to_bytes(head, constants)


def loaded_once(load: Callable[[Path], Any], folder: Path, identity: str) -> Any:
    """What `load` makes of a run or an export, shared by this process's threads until `identity` changes."""
    with _loading:
        return _load(load, folder, identity)


@lru_cache(maxsize=2)
def _load(load: Callable[[Path], Any], folder: Path, identity: str) -> Any:
    start_keras()
    return load(folder)


def require_network(name: str, networks: Collection[str]) -> None:
    if name not in networks:
        raise CarotidError(f"the model has no network called {name}, but {', '.join(networks) or 'none'}")
