"""The functions that an export offers. Each is the package's own code, traced with `keras.ops`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from carotid_tf.engine.predictor import Predictor
from carotid_tf.engine.run import Run
from carotid_tf.errors import CarotidError
from carotid_tf.ica.model import CarotidModel
from carotid_tf.ica.search import axial_slices, overlap
from carotid_tf.progress import say
from carotid_tf.pvs.model import PvsModel
from carotid_tf.recipes.constants import Constants
from carotid_tf.serving.about import describe
from carotid_tf.serving.examples import ExampleHead, tubes
from carotid_tf.serving.graphs import tiled_in_graph, with_graph
from carotid_tf.serving.window import Tensors, read_window, window_request
from carotid_tf.wall.model import WallModel

VOLUME_MODELS: dict[str, Any] = {"wall": WallModel, "pvs": PvsModel}
DEFAULT_ALIAS = "volume"  # The same function as `serving_default`, so it needs no check of its own.
MIDDLE_SLICES = slice(13, 16)
LARGEST_INTENSITY = 1e37  # The difference of two is still a float32.
# As a share of the largest probability. Rounding to 8 bits, and a GPU's sums, differ by less.
TOLERANCE = 0.01
ROUNDING = 1e-6  # Of a probability that is found as the difference of two.


@dataclass(frozen=True)
class Signature:
    """Every tensor has the batch as its first dimension, which a server's batching needs."""

    graph: Callable[..., dict[str, Any]]
    inputs: dict[str, tf.TensorSpec]
    example: Tensors
    is_faithful: Callable[[Tensors], bool]  # Whether the example's outputs are those that `segment` computes.
    small_example: Tensors | None = None  # Warms a server up, if the example is too large to store.


def signatures_of(run: Run) -> tuple[dict[str, Signature], str]:
    """A run's signatures by name, and its description."""
    workflow = run.manifest["workflow"]
    signatures, constants, facts = _carotid_signatures(run) if workflow == "ica" else _volume_signatures(run)
    description = describe(workflow, run.identity(), constants, facts)
    return {
        "serving_default": signatures[DEFAULT_ALIAS],
        **signatures,
        "about": _about(description),
    }, description


def _carotid_signatures(run: Run) -> tuple[dict[str, Signature], Constants, dict[str, Any]]:
    model, head = CarotidModel(run, with_graph), ExampleHead.simulate()
    window, corner = model(head.whole)
    if not window.any():
        say(f"{run.path}: finds no skull base in a phantom, so only its networks and its corner are checked")
    find = tf.function(partial(model, xp=ops), [tf.TensorSpec([None] * 3)], autograph=False)
    slices = axial_slices(head.piece, model.recipe.pseudo_rgb)[MIDDLE_SLICES]
    signatures = {
        "volume": _volume(find, head, window, corner),
        "window": _window(find, head, window, corner),
        "slices": _network(model.ensemble, "slices", slices),
        "locator": _network(model.locator, "volumes", head.coarse[None, ..., None]),
    }
    if model.student:
        signatures["student"] = _network(model.student, "volumes", head.piece[None, ..., None])
    return signatures, model.constants, {"spacing_mm": 1.0, "pseudo_rgb": model.recipe.pseudo_rgb}


def _volume_signatures(run: Run) -> tuple[dict[str, Signature], Constants, dict[str, Any]]:
    workflow = run.manifest["workflow"]
    if workflow not in VOLUME_MODELS:
        raise CarotidError(f"{run.path}: is a run of the {workflow} workflow, which cannot be exported")
    model, example = VOLUME_MODELS[workflow](run, adapt=with_graph), tubes()
    expected = model.of_volume(example)

    def one(volume: Any) -> Any:
        probabilities = model.of_volume(_finite(volume), ops, tiled_in_graph)
        return tf.ensure_shape(probabilities, (None, None, None, expected.shape[-1]))

    signature = _probabilities(_for_each(one), "volumes", (None,) * 4, example[None], expected[None])
    return {"volume": signature}, model.constants, {"spacing_mm": model.spacing_mm}


def _network(predictor: Predictor, name: str, example: np.ndarray) -> Signature:
    """One network on its own."""
    shape = predictor.network.input_shape
    return _probabilities(partial(predictor, xp=ops), name, shape, example, predictor(example))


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


def _for_each(predict: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A function of one volume as a function of a batch, traced once for all its signatures."""
    return tf.function(
        lambda volumes: tf.map_fn(predict, volumes, parallel_iterations=1),
        [tf.TensorSpec([None] * 4)],
        autograph=False,
    )


def _volume(
    find: Callable[[Any], Any], head: ExampleHead, window: np.ndarray, corner: np.ndarray
) -> Signature:
    def whole_head(voxels: Any) -> Any:
        probabilities, found = find(_finite(voxels))
        return _in_head(probabilities, found, ops.shape(voxels), window.shape, ops)

    expected = _in_head(window, corner, head.whole.shape, window.shape, np)
    signature = _probabilities(
        _for_each(whole_head), "volumes", (None,) * 4, head.whole[None], expected[None]
    )
    return replace(signature, small_example={"volumes": head.piece[None]})


def _in_head(window: Any, corner: Any, head_shape: Any, window_shape: tuple[int, ...], xp: Any) -> Any:
    """The window in its place among zeros. Seen from the window, the head is a window at minus the corner."""
    inside, padding = overlap(-corner, head_shape, window_shape, xp)
    return xp.pad(window[inside], padding)


def _window(
    find: Callable[[Any], Any], head: ExampleHead, window: np.ndarray, corner: np.ndarray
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

    def is_faithful(outputs: Tensors) -> bool:
        probabilities, found = read_window(outputs)
        return np.array_equal(found, corner) and _close(probabilities, window)

    return Signature(
        graph,
        {"head_bytes": tf.TensorSpec([None], tf.string), "head_shape": tf.TensorSpec([None, 3], tf.int32)},
        window_request(head.whole),
        is_faithful,
        window_request(head.piece),
    )


def _about(description: str) -> Signature:
    """The input's values mean nothing. A batching server refuses a request that has no input."""
    return Signature(
        lambda rows: {"description_bytes": tf.fill(tf.shape(rows), description)},
        {"rows": tf.TensorSpec([None], tf.int32)},
        {"rows": np.zeros(1, np.int32)},
        lambda outputs: outputs["description_bytes"].tolist() == [description.encode()],
    )


def _finite(voxels: Any) -> Any:
    return tf.clip_by_value(
        tf.where(tf.math.is_finite(voxels), voxels, 0.0), -LARGEST_INTENSITY, LARGEST_INTENSITY
    )


def _close(found: np.ndarray, expected: np.ndarray) -> bool:
    """Each class is held to its own largest probability, or a faint one could be anything."""
    largest = expected.max(axis=tuple(range(expected.ndim))[:4])  # A fifth axis holds classes.
    return found.shape == expected.shape and bool(
        np.all(np.abs(found - expected) <= TOLERANCE * largest + ROUNDING)
    )
