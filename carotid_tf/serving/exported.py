"""The handle on an exported model, which is the same for one on disk and for one on a server."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from carotid_tf.engine.model import Facts, ModelKind, require_network
from carotid_tf.errors import naming
from carotid_tf.recipes.constants import Constants
from carotid_tf.serving.about import About
from carotid_tf.serving.messages import (
    RAW,
    Tensors,
    network_request,
    read_network_output,
    read_window,
    window_request,
)


@dataclass
class ExportedModel(ABC):
    """A `Model` that is reached through its signatures."""

    place: str  # As errors name it.
    kind: ModelKind
    about: About

    @property
    def identity(self) -> str:
        return self.about.identity

    @property
    def constants(self) -> Constants:
        return self.about.constants

    @property
    def facts(self) -> Facts:
        return self.about.facts

    @property
    def networks(self) -> tuple[str, ...]:
        return self.about.networks

    def predict(self, name: str, batch: np.ndarray) -> np.ndarray:
        with naming(self.place):
            require_network(name, self.networks)
            self._require_room(batch.size, np.float32)
            return read_network_output(self._ask(name + RAW, network_request(batch)), len(batch))

    def __call__(self, head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The window that a `Windowed` model finds in a head, and its corner."""
        with naming(self.place):
            self._require_room(head.size, np.uint8)
            return read_window(self._ask("window", window_request(self.kind.in_bytes(head, self.constants))))

    @abstractmethod
    def _ask(self, signature: str, inputs: Tensors) -> Tensors: ...

    def _require_room(self, voxels: int, dtype: type[np.generic]) -> None:  # noqa: B027
        """Refuse a request that would be too large. Only a server has a limit."""
