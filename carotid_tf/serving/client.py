"""Predicting with a model that TF Serving holds."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import TypeVar

import numpy as np

from carotid_tf.engine.runtime import start_keras
from carotid_tf.engine.workflow import Workflow
from carotid_tf.errors import CarotidError, naming
from carotid_tf.serving.about import About
from carotid_tf.serving.exported import ExportedModel
from carotid_tf.serving.messages import Tensors
from carotid_tf.serving.rest import Rest
from carotid_tf.serving.transport import (
    LARGEST_MESSAGE_BYTES,
    TooSlowError,
    Transport,
    UnavailableError,
    quoted,
)

Answer = TypeVar("Answer")

STATUS_TIMEOUT_S = 10.0
PREDICT_TIMEOUT_S = 300.0
RETRY_PAUSES_S = (0.5, 1.5, 4.0)
# A server that has failed so many scans in a row is left alone for a while, or a long batch would never end.
MISSES_BEFORE_REST, REST_S = 3, 60
LARGEST_TENSOR_BYTES = LARGEST_MESSAGE_BYTES * 3 // 4 - 1000  # In base64, with room for the rest.

_ADDRESS = r"(?P<address>(?:[\w.-]+|\[[\da-f:]+\])(?::(?P<port>\d{1,5}))?)"
_MODEL = r"(?P<name>[\w.-]+)(?:/versions/(?P<version>\d{1,18}))?"
_URL = re.compile(rf"(?P<scheme>https?|grpc)://{_ADDRESS}(?:(?:/v1/models)?/{_MODEL})?/?", re.ASCII)


@dataclass
class ServedModel(ExportedModel):
    """A `Model` that asks one version on one server."""

    transport: Transport
    version: int
    timeout_s: float
    misses: int = 0
    last_miss_s: float = 0.0

    def _require_room(self, voxels: int, dtype: type[np.generic]) -> None:
        if voxels > (most := LARGEST_TENSOR_BYTES // np.dtype(dtype).itemsize):
            raise CarotidError(f"takes {most:,} voxels at a time, but the scan has {voxels:,}")

    def _ask(self, signature: str, inputs: Tensors) -> Tensors:
        if self.misses >= MISSES_BEFORE_REST and time.time() < self.last_miss_s + REST_S:
            raise CarotidError(f"was not asked, as it failed the last {self.misses} scans")
        try:
            outputs = _with_retries(
                partial(self.transport.predict, self.version, signature, inputs, self.timeout_s)
            )
        except UnavailableError:
            self.misses, self.last_miss_s = self.misses + 1, time.time()
            raise
        self.misses = 0
        return outputs


def connect(url: str, workflow: Workflow, timeout_s: float | None = None) -> ServedModel:
    """Check that a server holds a model of the workflow, and keep to the version that it serves now.

    `url` is http(s)://HOST[:PORT][/v1/models/NAME[/versions/N]] or grpc://HOST:PORT[/NAME[/versions/N]].
    `timeout_s` is the longest wait for one answer.
    """
    place, timeout_s = f"server {url}", timeout_s or PREDICT_TIMEOUT_S
    with naming(place):
        transport, wanted = _parse(url, workflow.model.served_as)
        version = _with_retries(
            partial(_available_version, transport, wanted, min(timeout_s, STATUS_TIMEOUT_S))
        )
        answer = _with_retries(
            partial(transport.predict, version, "about", {"rows": np.zeros(1, np.int32)}, timeout_s)
        )
        descriptions = [text for output in answer.values() for text in output.flat]
        about = About.parse(descriptions[0] if descriptions else b"", workflow)
        return ServedModel(place, workflow.model, about, transport, version, timeout_s)


def _parse(url: str, default_name: str) -> tuple[Transport, int | None]:
    parts = _URL.fullmatch(url)
    # Unlike HTTP and HTTPS, gRPC has no port of its own.
    if not parts or int(parts["port"] or 0) >= 2**16 or (parts["scheme"] == "grpc" and not parts["port"]):
        raise CarotidError(
            "is not like http://HOST:8501[/v1/models/NAME[/versions/N]] or grpc://HOST:8500[/NAME]"
        )
    name, version = parts["name"] or default_name, int(parts["version"]) if parts["version"] else None
    if parts["scheme"] != "grpc":
        return Rest(f"{parts['scheme']}://{parts['address']}/v1/models/{name}"), version
    if not find_spec("tensorflow_serving"):
        raise CarotidError(
            "gRPC needs carotid-tf's extra `grpc`: install that, or use the server's REST port"
        )
    start_keras()
    from carotid_tf.serving.rpc import Grpc

    return Grpc(parts["address"], name), version


def _available_version(transport: Transport, wanted: int | None, timeout_s: float) -> int:
    states = transport.states(timeout_s)
    ready = [
        version for version, state in states.items() if state == "AVAILABLE" and wanted in (None, version)
    ]
    if not ready:
        listed = quoted(
            ", ".join(f"{version} is {state}" for version, state in states.items()) or "it has none"
        )
        raise UnavailableError(f"has no version {'' if wanted is None else f'{wanted} '}available: {listed}")
    return max(ready)


def _with_retries(ask: Callable[[], Answer]) -> Answer:
    for pause_s in RETRY_PAUSES_S:
        try:
            return ask()
        except TooSlowError:
            raise
        except UnavailableError:
            time.sleep(pause_s)
    return ask()
