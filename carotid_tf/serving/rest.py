"""TF Serving's REST interface. It needs no TensorFlow."""

import base64
import json
import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import numpy as np
import requests
from urllib3.exceptions import HTTPError, ReadTimeoutError

from carotid_tf.errors import CarotidError
from carotid_tf.serving.messages import Tensors
from carotid_tf.serving.transport import LARGEST_MESSAGE_BYTES, TooSlowError, UnavailableError, quoted

CONNECT_TIMEOUT_S = 5
PIECE_BYTES = 2**20
NO_PROXY = {"http": "", "https": "", "all": ""}  # Voxels go to the named server alone.
FAILURES = {
    HTTPStatus.TOO_MANY_REQUESTS.value: UnavailableError,
    HTTPStatus.BAD_GATEWAY.value: UnavailableError,
    HTTPStatus.SERVICE_UNAVAILABLE.value: UnavailableError,
    HTTPStatus.GATEWAY_TIMEOUT.value: TooSlowError,
}
MALFORMED = (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError)


@dataclass(frozen=True)
class Rest:
    model_url: str

    def states(self, timeout_s: float) -> dict[int, str]:
        body = _exchange(self.model_url, None, timeout_s)
        try:
            return {
                int(
                    one["version"]
                ): f"{one['state']} {one.get('status', {}).get('error_message', '')}".strip()
                for one in json.loads(body)["model_version_status"]
            }
        except MALFORMED:
            raise _not_understood(body) from None

    def predict(self, version: int, signature: str, inputs: Tensors, timeout_s: float) -> Tensors:
        request = {"signature_name": signature, "inputs": {key: inputs[key].tolist() for key in inputs}}
        content = json.dumps(request, default=lambda raw: {"b64": base64.b64encode(raw).decode()})
        body = _exchange(f"{self.model_url}/versions/{version}:predict", content.encode(), timeout_s)
        try:
            outputs = json.loads(body)["outputs"]
            named = outputs if isinstance(outputs, dict) else {"": outputs}  # A lone output loses its name.
            return {key: _array(rows) for key, rows in named.items()}
        except MALFORMED:
            raise _not_understood(body) from None


def _array(rows: list[Any]) -> np.ndarray:
    if isinstance(rows[0] if rows else None, dict):
        return np.array([base64.b64decode(row["b64"], validate=True) for row in rows], object)
    return np.array(rows)


def _exchange(url: str, content: bytes | None, timeout_s: float) -> bytes:
    deadline_s = time.monotonic() + timeout_s
    try:
        with requests.request(
            "POST" if content else "GET",
            url,
            data=content,
            headers={"Content-Type": "application/json"},
            # The first limit also bounds the upload, which has had the status request before it.
            timeout=(timeout_s if content else min(timeout_s, CONNECT_TIMEOUT_S), timeout_s),
            proxies=dict(NO_PROXY),
            allow_redirects=False,
            stream=True,
        ) as response:
            body = _read(response, deadline_s)
    except (requests.ReadTimeout, ReadTimeoutError, TimeoutError):
        raise TooSlowError(f"gave no answer within {timeout_s:g} s") from None
    except (OSError, HTTPError) as error:
        raise UnavailableError(f"cannot be reached: {quoted(_first_cause(error))}") from None
    if response.status_code != HTTPStatus.OK:
        failure = FAILURES.get(response.status_code, CarotidError)
        raise failure(f"answered {response.status_code}: {quoted(_reason(body))}")
    return body


def _read(response: requests.Response, deadline_s: float) -> bytes:
    """The body, bounded in size and in total time: a socket's time-out starts anew with every byte."""
    body = bytearray()
    while piece := response.raw.read1(PIECE_BYTES, decode_content=True):
        body += piece
        if time.monotonic() > deadline_s:
            raise TimeoutError
        if len(body) > LARGEST_MESSAGE_BYTES:
            raise CarotidError(f"its answer is larger than {LARGEST_MESSAGE_BYTES // 2**20} MiB")
    return bytes(body)


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.__context__) if error.__context__ else error


def _reason(body: bytes) -> str:
    try:
        return json.loads(body)["error"]
    except MALFORMED:
        return body[:1000].decode(errors="replace")


def _not_understood(body: bytes) -> CarotidError:
    return CarotidError(f"its answer is not TF Serving's: {quoted(body[:80])}")
