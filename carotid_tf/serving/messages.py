"""The caller's side of the signatures that take raw bytes. In REST, a list of numbers would be far slower."""

from collections.abc import Mapping

import numpy as np

from carotid_tf.errors import CarotidError

# A request's inputs or an answer's outputs. Strings are object arrays of bytes.
Tensors = Mapping[str, np.ndarray]

RAW = "_raw"  # After a network's name, it names the signature that takes and gives bytes.
MALFORMED = (KeyError, TypeError, ValueError)


def window_request(head: np.ndarray) -> Tensors:
    """A head's uint8 voxels, and nothing else."""
    return _packed("head", head)


def read_window(outputs: Tensors) -> tuple[np.ndarray, np.ndarray]:
    """The window's probabilities and its corner, from an answer that may be anything."""
    try:
        probabilities, (corner,) = _unpacked("window", outputs), outputs["corner"]
        has_size = probabilities.ndim == 3 and probabilities.size > 0
        is_window = has_size and corner.shape == (3,) and corner.dtype.kind == "i"
    except MALFORMED:
        is_window = False
    if not is_window:
        raise CarotidError("its answer is not a window and its corner")
    if not np.all((probabilities >= 0) & (probabilities <= 1 + 1e-5)):  # An average may round past 1.
        raise CarotidError("its answer holds values that are not probabilities")
    return probabilities, corner


def network_request(batch: np.ndarray) -> Tensors:
    return _packed("input", np.asarray(batch, "<f4"))


def read_network_output(outputs: Tensors, rows: int) -> np.ndarray:
    """A network's output for a batch of so many rows, from an answer that may be anything."""
    try:
        output = _unpacked("output", outputs)
    except MALFORMED:
        raise CarotidError("its answer is not a tensor and its shape") from None
    if output.shape[:1] != (rows,) or not np.isfinite(output).all():
        raise CarotidError(f"its answer is not {rows} rows of finite numbers")
    return output


def _packed(name: str, array: np.ndarray) -> Tensors:
    return {
        f"{name}_bytes": np.array([array.tobytes()], object),
        f"{name}_shape": np.array([array.shape], np.int32),
    }


def _unpacked(name: str, outputs: Tensors) -> np.ndarray:
    (content,), (shape,) = outputs[f"{name}_bytes"], outputs[f"{name}_shape"]
    return np.frombuffer(content, "<f4").reshape(shape).astype(np.float32)
