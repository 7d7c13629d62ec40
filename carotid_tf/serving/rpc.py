"""TF Serving's gRPC interface, from the extra `grpc`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import grpc
import tensorflow as tf
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from carotid_tf.errors import CarotidError
from carotid_tf.serving.messages import Tensors
from carotid_tf.serving.transport import LARGEST_MESSAGE_BYTES, TooSlowError, UnavailableError, quoted

OPTIONS = (
    (
        "grpc.max_receive_message_length",
        LARGEST_MESSAGE_BYTES,
    ),  # The default 4 MiB is less than some windows.
    ("grpc.enable_http_proxy", 0),  # Voxels go to the named server alone.
)
STATES = {number: name for name, number in ModelVersionStatus.State.items()}


@dataclass(frozen=True)
class Grpc:
    address: str
    name: str

    def states(self, timeout_s: float) -> dict[int, str]:
        request = GetModelStatusRequest(model_spec={"name": self.name})
        with self._channel(timeout_s) as channel:
            response = ModelServiceStub(channel).GetModelStatus(request, timeout_s)
        return {
            one.version: f"{STATES.get(one.state)} {one.status.error_message}".strip()
            for one in response.model_version_status
        }

    def predict(self, version: int, signature: str, inputs: Tensors, timeout_s: float) -> Tensors:
        request = PredictRequest(
            model_spec={"name": self.name, "version": {"value": version}, "signature_name": signature},
            inputs={key: tf.make_tensor_proto(value) for key, value in inputs.items()},
        )
        with self._channel(timeout_s) as channel:
            response = PredictionServiceStub(channel).Predict(request, timeout_s)
        try:
            return {key: tf.make_ndarray(tensor) for key, tensor in response.outputs.items()}
        except (TypeError, ValueError, KeyError) as error:
            raise CarotidError(f"its answer holds a damaged tensor: {quoted(error)}") from None

    @contextmanager
    def _channel(self, timeout_s: float) -> Iterator[grpc.Channel]:
        try:
            with grpc.insecure_channel(f"dns:///{self.address}", OPTIONS) as channel:
                yield channel
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise TooSlowError(
                    f"gave no answer within {timeout_s:g} s: {quoted(error.details())}"
                ) from None
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                raise UnavailableError(f"cannot be reached or is busy: {quoted(error.details())}") from None
            raise CarotidError(f"answered {error.code().name}: {quoted(error.details())}") from None
