"""Running a SavedModel the way that TF Serving does: by tensor names, in a session."""

import logging
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError

from carotid_tf.engine.scoped import quiet
from carotid_tf.errors import CarotidError
from carotid_tf.serving.messages import Tensors


class Servable:
    def __init__(self, version: Path) -> None:
        config = tf.compat.v1.ConfigProto(allow_soft_placement=True, gpu_options={"allow_growth": True})
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        try:
            with quiet("tensorflow", logging.ERROR):  # The loader calls itself deprecated.
                self.meta_graph = tf.compat.v1.saved_model.load(self._session, ["serve"], str(version))
        except (OSError, ValueError, RuntimeError, DecodeError, tf.errors.OpError) as error:
            raise CarotidError(f"is damaged: {_gist(error)}") from None

    def predict(self, signature: str, inputs: Tensors) -> Tensors:
        return self.predict_all({signature: inputs})[signature]

    def predict_all(self, requests: Mapping[str, Tensors]) -> dict[str, Tensors]:
        """Inputs to outputs, by signature. In one run, TensorFlow prepares the graph once for all of them."""
        fetches, feeds = {}, dict[str, object]()
        for signature, inputs in requests.items():
            names = self.meta_graph.signature_def[signature]
            fetches[signature] = {key: tensor.name for key, tensor in names.outputs.items()}
            feeds |= {names.inputs[key].name: value for key, value in inputs.items()}
        try:
            return self._session.run(fetches, feeds)
        except tf.errors.OpError as error:
            raise CarotidError(f"signature {' or '.join(requests)} failed: {_gist(error)}") from None


def _gist(error: Exception) -> str:
    """TensorFlow's message without the Python stack that it adds."""
    while isinstance(error.__context__, tf.errors.OpError):
        error = error.__context__
    return str(error).strip().partition("\n")[0]
