"""What the two ways of reaching TF Serving have in common."""

from typing import Protocol

from carotid_tf.errors import CarotidError
from carotid_tf.serving.messages import Tensors

# The most that a server inflates a REST request to, and far more than any head or window needs.
LARGEST_MESSAGE_BYTES = 100 * 2**20
LONGEST_QUOTE = 400


class UnavailableError(CarotidError):
    """A failure that may pass: the server is down, busy or still loading."""


class TooSlowError(UnavailableError):
    """No answer in time. The server may still be working on it, so asking again only adds to its load."""


class Transport(Protocol):
    """One model on one server. It holds no connection, so threads can share it and workers can be sent it."""

    def states(self, timeout_s: float) -> dict[int, str]:
        """Each version's state, such as AVAILABLE, and after it the server's reason if there is one."""

    def predict(self, version: int, signature: str, inputs: Tensors, timeout_s: float) -> Tensors: ...


def quoted(text: object) -> str:
    """A server's words, as one line that is safe to print."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in str(text)).split())
    return line if len(line) <= LONGEST_QUOTE else line[:LONGEST_QUOTE] + "..."
