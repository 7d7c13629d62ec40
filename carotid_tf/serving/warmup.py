"""The requests with which TF Serving warms a version up before it takes traffic."""

from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

from carotid_tf.serving.messages import Tensors

WARMUP = "assets.extra/tf_serving_warmup_requests"


def write_warmup(version: Path, examples: Mapping[str, Tensors]) -> None:
    with tf.io.TFRecordWriter(str(version / WARMUP)) as records:
        for signature, inputs in examples.items():
            records.write(_prediction_log(signature, inputs))


def _prediction_log(signature: str, inputs: Tensors) -> bytes:
    """A `PredictionLog`, spelt out because its class comes only with the extra `grpc`."""
    request = _field(1, _field(3, signature.encode()))  # model_spec.signature_name
    for name, value in inputs.items():
        tensor = tf.make_tensor_proto(value).SerializeToString()
        request += _field(2, _field(1, name.encode()) + _field(2, tensor))  # inputs[name]
    return _field(6, _field(1, request))  # predict_log.request


def _field(number: int, content: bytes) -> bytes:
    """A protobuf field of bytes: its tag, its length in groups of 7 bits, and the content."""
    header, length = [number << 3 | 2], len(content)
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length]) + content
