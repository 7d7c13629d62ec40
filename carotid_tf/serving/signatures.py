"""The functions that an export offers. Each is the package's own code, traced with `keras.ops`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from carotid_tf.engine.model import Network, Tiled, Windowed
from carotid_tf.engine.run import Run
from carotid_tf.engine.tiling import tiled
from carotid_tf.engine.workflow import Workflow
from carotid_tf.progress import say
from carotid_tf.serving.about import describe
from carotid_tf.serving.graphs import tiled_in_graph, traced, with_graph
from carotid_tf.serving.messages import (
    RAW,
    Tensors,
    network_request,
    read_network_output,
    read_window,
    window_request,
)

LARGEST_INTENSITY = 1e37  # The difference of two is still a float32.
# As a share of the largest output. Rounding to 8 bits, and a GPU's sums, differ by less.
TOLERANCE = 0.01
ROUNDING = 1e-6  # Of a probability that is found as the difference of two.
FLOAT_BYTES = 4


@dataclass(frozen=True)
class Signature:
    """Every tensor has the batch as its first dimension, which a server's batching needs."""

    graph: Callable[..., dict[str, Any]]
    inputs: dict[str, tf.TensorSpec]
    example: Tensors
    # Whether the example's outputs are those that `segment` computes. None if another signature, which calls
    # the same traced function, is checked in its place.
    is_faithful: Callable[[Tensors], bool] | None
    small_example: Tensors | None = None  # Warms a server up, if the example is too large to store.


def signatures_of(run: Run, workflow: Workflow) -> tuple[dict[str, Signature], str]:
    """A run's signatures by name, and its description."""
    model = workflow.model.load(run, adapt=with_graph)
    whole = model.signatures()
    signatures = _tiled(whole) if isinstance(whole, Tiled) else _windowed(whole, run, workflow)
    signatures["volume"] = replace(signatures["serving_default"], is_faithful=None)
    for name, network in model.networks.items():
        signatures[name], signatures[name + RAW] = _network(network)
    description = describe(workflow, model)
    return signatures | {"about": _about(description)}, description


def _tiled(model: Tiled) -> dict[str, Signature]:
    expected = model.of_volume(model.example, np, tiled)

    def one(volume: Any) -> Any:
        probabilities = model.of_volume(_finite(volume), ops, tiled_in_graph)
        return tf.ensure_shape(probabilities, (None, None, None, expected.shape[-1]))

    return {"serving_default": _volumes(one, model.example, expected)}


def _windowed(model: Windowed, run: Run, workflow: Workflow) -> dict[str, Signature]:
    window, corner = model.find(model.example, np)
    if not window.any():
        say(f"{run.path}: finds nothing in a phantom, so only its networks and its corner are checked")
    find = traced(lambda head: model.find(head, ops), [None] * 3)

    def whole_head(voxels: Any) -> Any:
        probabilities, found = find(_finite(voxels))
        return model.place(probabilities, found, ops.shape(voxels), ops)

    def from_bytes(content: Any, shape: Any) -> dict[str, Any]:
        probabilities, found = find(tf.cast(_decoded(content, shape, tf.uint8), tf.float32))
        return _encoded("window", probabilities) | {"corner": found}

    def is_faithful(outputs: Tensors) -> bool:
        probabilities, found = read_window(outputs)
        return np.array_equal(found, corner) and _close(probabilities[..., None], window[..., None])

    def request(head: np.ndarray) -> Tensors:
        return window_request(workflow.model.in_bytes(head, run.constants(workflow.model.constants)))

    volume = _volumes(whole_head, model.example, model.place(window, corner, model.example.shape, np))
    kinds = {"window_bytes": tf.string, "window_shape": tf.int32, "corner": tf.int32}
    return {
        "serving_default": replace(volume, small_example={"volumes": model.small_example[None]}),
        "window": Signature(
            lambda head_bytes, head_shape: _for_each_row(from_bytes, (head_bytes, head_shape), kinds),
            _byte_inputs("head", rank=3),
            request(model.example),
            is_faithful,
            request(model.small_example),
        ),
    }


def _volumes(predict: Callable[[Any], Any], example: np.ndarray, expected: np.ndarray) -> Signature:
    """A function of one volume as a signature for a batch, traced once however many names it gets."""
    spec = tf.TensorSpec([None] * 4)
    graph = traced(lambda volumes: tf.map_fn(predict, volumes, parallel_iterations=1), spec.shape)
    by_class = (*example.shape, -1)

    def is_faithful(outputs: Tensors) -> bool:
        found = outputs["probabilities"]
        return found.shape == (1, *expected.shape) and _close(
            found.reshape(by_class), expected.reshape(by_class)
        )

    return Signature(
        lambda volumes: {"probabilities": graph(volumes)},
        {"volumes": spec},
        {"volumes": example[None]},
        is_faithful,
    )


def _network(network: Network) -> tuple[Signature, Signature]:
    """One network on its own: for floats, and for bytes, of which one row holds a whole batch."""
    predictor, example = network.predictor, np.asarray(network.example(), np.float32)
    expected = predictor(example)
    spec = tf.TensorSpec(predictor.input_shape)
    graph = traced(lambda batch: predictor(batch, ops), spec.shape)

    def from_bytes(content: Any, shape: Any) -> dict[str, Any]:
        return _encoded("output", graph(tf.ensure_shape(_decoded(content, shape, tf.float32), spec.shape)))

    kinds = {"output_bytes": tf.string, "output_shape": tf.int32}
    plain = Signature(
        lambda batch: {network.output_name: graph(batch)},
        {network.input_name: spec},
        {network.input_name: example},
        is_faithful=None,
    )
    raw = Signature(
        lambda input_bytes, input_shape: _for_each_row(from_bytes, (input_bytes, input_shape), kinds),
        _byte_inputs("input", example.ndim),
        network_request(example),
        lambda outputs: _close(read_network_output(outputs, len(example)), expected),
    )
    return plain, raw


def _about(description: str) -> Signature:
    """The input's values mean nothing. A batching server refuses a request that has no input."""
    return Signature(
        lambda rows: {"description_bytes": tf.fill(tf.shape(rows), description)},
        {"rows": tf.TensorSpec([None], tf.int32)},
        {"rows": np.zeros(1, np.int32)},
        lambda outputs: outputs["description_bytes"].tolist() == [description.encode()],
    )


def _byte_inputs(name: str, rank: int) -> dict[str, tf.TensorSpec]:
    return {
        f"{name}_bytes": tf.TensorSpec([None], tf.string),
        f"{name}_shape": tf.TensorSpec([None, rank], tf.int32),
    }


def _for_each_row(function: Callable[..., Any], inputs: tuple[Any, ...], kinds: dict[str, Any]) -> Any:
    return tf.map_fn(lambda row: function(*row), inputs, fn_output_signature=kinds, parallel_iterations=1)


def _decoded(content: Any, shape: Any, dtype: tf.DType) -> Any:
    return tf.reshape(tf.io.decode_raw(content, dtype), shape)


def _encoded(name: str, floats: Any) -> dict[str, Any]:
    """TensorFlow has no encode_raw, but a serialised tensor ends with its raw values."""
    length = FLOAT_BYTES * tf.size(floats)
    content = tf.strings.substr(tf.io.serialize_tensor(floats), -length, length)
    return {f"{name}_bytes": content, f"{name}_shape": tf.shape(floats)}


def _finite(voxels: Any) -> Any:
    return tf.clip_by_value(
        tf.where(tf.math.is_finite(voxels), voxels, 0.0), -LARGEST_INTENSITY, LARGEST_INTENSITY
    )


def _close(found: np.ndarray, expected: np.ndarray) -> bool:
    """Each channel, on the last axis, is held to its own largest value, or a faint one could be anything."""
    largest = np.abs(expected).max(axis=tuple(range(expected.ndim - 1)))
    return found.shape == expected.shape and bool(
        np.all(np.abs(found - expected) <= TOLERANCE * largest + ROUNDING)
    )
