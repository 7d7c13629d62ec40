"""The loops that an export needs in TensorFlow's own terms, since their lengths depend on the request."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf
from keras import ops

from carotid_tf.engine.predictor import VOXELS_AT_ONCE, Predictor
from carotid_tf.engine.tiling import gaussian_weight


def traced(function: Callable[[Any], Any], shape: Sequence[int | None]) -> Callable[[Any], Any]:
    """A function of one float tensor as a graph. A plain `tf.function` would be traced again when saved."""
    return tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(shape))


def with_graph(predictor: Predictor) -> Predictor:
    """The predictor with one graph function that all signatures share, and that bounds its memory."""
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

    return replace(predictor, graph=traced(in_pieces, network.input_shape))


def tiled_in_graph(predict: Callable[[Any], Any], image: Any, window: Sequence[int], overlap: float) -> Any:
    """What `engine.tiling.tiled` computes, in the same windows."""
    shape = tf.shape(image)[:3]
    sides = tf.minimum(shape, window)
    starts = [_starts(shape[axis], sides[axis], overlap) for axis in range(3)]
    corners = tf.reshape(tf.stack(tf.meshgrid(*starts, indexing="ij"), axis=-1), (-1, 3))
    weight = gaussian_weight(tf.unstack(sides), ops)[..., None]

    def in_place(corner: Any) -> Any:
        """A window's weighted prediction, with its weight as one more channel, among zeros."""
        piece = tf.slice(image, [*tf.unstack(corner), 0], [*tf.unstack(sides), image.shape[-1]])
        weighted = tf.concat([predict(piece[None])[0] * weight, weight], axis=-1)
        return tf.pad(
            weighted, [*((corner[axis], (shape - sides - corner)[axis]) for axis in range(3)), (0, 0)]
        )

    _, total = tf.while_loop(
        lambda index, _: index < tf.shape(corners)[0],
        lambda index, total: (index + 1, total + in_place(corners[index])),
        (0, tf.zeros((1, 1, 1, 1))),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None] * 4)),
        parallel_iterations=1,
    )
    return total[..., :-1] / total[..., -1:]


def _starts(size: Any, side: Any, overlap: float) -> Any:
    """Where the windows begin along one axis. In float64, so that they round as NumPy's do."""
    room, side = tf.cast(size - side, tf.float64), tf.cast(side, tf.float64)
    steps = tf.math.ceil(room / (side * (1 - overlap)))
    return tf.cast(tf.round(tf.range(steps + 1) * (room / tf.maximum(steps, 1))), tf.int32)
