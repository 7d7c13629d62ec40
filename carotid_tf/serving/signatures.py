"""The functions that an export offers. Each is the package's own code, traced with `keras.ops`."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from carotid_tf.engine.predictor import VOXELS_AT_ONCE, Predictor
from carotid_tf.engine.run import Run
from carotid_tf.errors import CarotidError
from carotid_tf.ica.model import CarotidModel
from carotid_tf.ica.search import overlap
from carotid_tf.pvs.model import PvsModel
from carotid_tf.serving.about import describe
from carotid_tf.serving.window import Tensors, read_window, window_request
from carotid_tf.wall.model import WallModel

# A batch dimension and unequal, odd sizes, so that the check sees padding and the order of the axes.
EXAMPLE_SHAPE = (1, 37, 42, 29)
VOLUME_MODELS: dict[str, Any] = {"wall": WallModel, "pvs": PvsModel}
LARGEST_INTENSITY = 1e37  # The difference of two is still a float32.


@dataclass(frozen=True)
class Signature:
    """Every tensor has the batch as its first dimension, which a server's batching needs."""

    graph: Callable[..., dict[str, Any]]
    inputs: dict[str, tf.TensorSpec]
    example: Tensors  # Warms a server up, and checks the export.
    is_faithful: Callable[[Tensors], bool]  # Whether the example's outputs are the source model's.


def signatures_of(run: Run) -> tuple[dict[str, Signature], str]:
    """A run's signatures by name, and its description."""
    workflow = run.manifest["workflow"]
    signatures, facts = _carotid_signatures(run) if workflow == "ica" else _volume_signatures(run)
    description = describe(workflow, run.identity(), facts.pop("constants"), facts)
    return signatures | {"about": _about(description)}, description


def _carotid_signatures(run: Run) -> tuple[dict[str, Signature], dict[str, Any]]:
    source = CarotidModel(run)
    networks = {
        name: network for name in ("ensemble", "locator", "student") if (network := getattr(source, name))
    }
    traced = _for_tracing(source)
    find = tf.function(partial(traced, xp=ops), [tf.TensorSpec([None] * 3)], autograph=False)
    head = _noise(EXAMPLE_SHAPE[1:]) * 900
    window, corner = source(head)
    signatures = {
        "volume": _volume(find, head, window, corner),
        "window": _window(find, head, window, corner),
    }
    # The locator may well blank an example's window, so the check needs each network on its own too.
    for name, network in networks.items():
        *sizes, channels = network.network.input_shape
        example = _noise((*EXAMPLE_SHAPE[: len(sizes)], channels))
        key, label = ("serving_default", "slices") if name == "ensemble" else (name, "volumes")
        graph = partial(getattr(traced, name), xp=ops)
        signatures[key] = _probabilities(graph, label, (*sizes, channels), example, network(example))
    return signatures, {
        "spacing_mm": 1.0,
        "pseudo_rgb": source.recipe.pseudo_rgb,
        "constants": source.constants,
    }


def _volume_signatures(run: Run) -> tuple[dict[str, Signature], dict[str, Any]]:
    workflow = run.manifest["workflow"]
    if workflow not in VOLUME_MODELS:
        raise CarotidError(f"{run.path}: is a run of the {workflow} workflow, which cannot be exported")
    source, example, shape = VOLUME_MODELS[workflow](run), _noise(EXAMPLE_SHAPE) * 900, (None,) * 4
    predict = partial(_for_tracing(source).probabilities, xp=ops)
    graph = tf.function(lambda volumes: predict(_finite(volumes)), [tf.TensorSpec(shape)], autograph=False)
    expected = source.probabilities(tf.constant(example), ops).numpy()  # With NumPy it may work in tiles.
    signature = _probabilities(graph, "volumes", shape, example, expected)
    return {"serving_default": signature, "volume": signature}, {
        "spacing_mm": source.spacing_mm,
        "constants": source.constants,
    }


def _probabilities(
    graph: Callable[[Any], Any], name: str, shape: tuple[Any, ...], example: np.ndarray, expected: np.ndarray
) -> Signature:
    """A signature from one float tensor to `probabilities`."""
    return Signature(
        lambda batch: {"probabilities": graph(batch)},
        {name: tf.TensorSpec(shape)},
        {name: example},
        lambda outputs: _close(outputs["probabilities"], expected),
    )


def _volume(
    find: Callable[[Any], Any], head: np.ndarray, window: np.ndarray, corner: np.ndarray
) -> Signature:
    def whole_head(head: Any) -> Any:
        probabilities, found = find(_finite(head))
        return _in_head(probabilities, found, ops.shape(head), window.shape, ops)

    graph = partial(tf.map_fn, whole_head, parallel_iterations=1)
    expected = _in_head(window, corner, head.shape, window.shape, np)
    return _probabilities(graph, "volumes", (None,) * 4, head[None], expected[None])


def _in_head(window: Any, corner: Any, head_shape: Any, window_shape: tuple[int, ...], xp: Any) -> Any:
    """The window in its place among zeros. Seen from the window, the head is a window at minus the corner."""
    inside, padding = overlap(-corner, head_shape, window_shape, xp)
    return xp.pad(window[inside], padding)


def _window(
    find: Callable[[Any], Any], head: np.ndarray, window: np.ndarray, corner: np.ndarray
) -> Signature:
    def one(request: tuple[Any, Any]) -> dict[str, Any]:
        voxels = tf.reshape(tf.io.decode_raw(request[0], tf.uint8), request[1])
        probabilities, found = find(tf.cast(voxels, tf.float32))
        # TensorFlow has no encode_raw, but a serialised tensor ends with its raw values.
        content = tf.strings.substr(tf.io.serialize_tensor(probabilities), -window.nbytes, window.nbytes)
        return {"window_bytes": content, "window_shape": tf.constant(window.shape), "corner": found}

    def graph(head_bytes: Any, head_shape: Any) -> dict[str, Any]:
        kinds = {"window_bytes": tf.string, "window_shape": tf.int32, "corner": tf.int32}
        return tf.map_fn(one, (head_bytes, head_shape), fn_output_signature=kinds, parallel_iterations=1)

    return Signature(
        graph,
        {"head_bytes": tf.TensorSpec([None], tf.string), "head_shape": tf.TensorSpec([None, 3], tf.int32)},
        window_request(head),
        lambda outputs: all(map(_close, read_window(outputs), (window, corner))),
    )


def _about(description: str) -> Signature:
    """The input's values mean nothing. A batching server refuses a request that has no input."""
    return Signature(
        lambda rows: {"description_bytes": tf.fill(tf.shape(rows), description)},
        {"rows": tf.TensorSpec([None], tf.int32)},
        {"rows": np.zeros(1, np.int32)},
        lambda outputs: outputs["description_bytes"].tolist() == [description.encode()],
    )


def _for_tracing(model: Any) -> Any:
    """A copy of a model, with each of its predictors traced once."""

    def converted(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(converted, part))
        return _traced_once(part) if isinstance(part, Predictor) else part

    twin = copy(model)
    vars(twin).update({name: converted(part) for name, part in vars(model).items()})
    return twin


def _traced_once(predictor: Predictor) -> Predictor:
    """The predictor as one graph function that all signatures share, and that bounds its memory."""
    network = predictor.network

    def in_pieces(batch: Any) -> Any:
        size, *sides, _ = ops.shape(batch)
        step = tf.maximum(VOXELS_AT_ONCE // math.prod(sides), 1)

        def next_piece(first: Any, pieces: tf.TensorArray) -> tuple[Any, tf.TensorArray]:
            return first + step, pieces.write(
                first // step, network(batch[first : first + step], training=False)
            )

        empty = tf.TensorArray(tf.float32, -(-size // step), infer_shape=False)
        _, pieces = tf.while_loop(
            lambda first, _: first < size, next_piece, (0, empty), parallel_iterations=1
        )
        return tf.ensure_shape(pieces.concat(), network.output_shape)

    function = tf.function(in_pieces, [tf.TensorSpec(network.input_shape)], autograph=False)
    return replace(predictor, network=lambda batch, training: function(batch))


def _finite(voxels: Any) -> Any:
    return tf.clip_by_value(
        tf.where(tf.math.is_finite(voxels), voxels, 0.0), -LARGEST_INTENSITY, LARGEST_INTENSITY
    )


def _noise(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).random(shape, np.float32)


def _close(found: np.ndarray, expected: np.ndarray) -> bool:
    return found.shape == expected.shape and np.allclose(found, expected, rtol=0.01, atol=1e-4)
