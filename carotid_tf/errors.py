"""The failures that a user can act on. The command prints them without a traceback."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

NO_MEMORY = "there is not enough memory: allow 2 GB, and set no limit on virtual memory (ulimit -v)"


class CarotidError(Exception):
    """A failure whose message names the file, server or setting, and the cause."""


def legible(text: str, backslash: str = "\\") -> str:
    r"""Spell out the bytes of a file name that are not UTF-8, as in `M\xfcller`, so that it can be written.

    Python holds each such byte as a lone surrogate, which no encoding accepts.
    """
    return re.sub("[\udc80-\udcff]", lambda byte: f"{backslash}x{ord(byte[0]) & 0xFF:02x}", text)


@contextmanager
def naming(about: object) -> Iterator[None]:
    """Put the name of a file, or of whatever else is at fault, before each line of the block's failure."""
    try:
        yield
    except CarotidError as error:
        raise CarotidError("\n".join(f"{about}: {line}" for line in str(error).splitlines())) from error


class Problems:
    """Gathers the failures of independent checks, so that a user can mend them all in one go."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextmanager
    def gather(self, about: str = "") -> Iterator[None]:
        """Note a failure of the block, under the heading `about`, and carry on after it."""
        try:
            with naming(about) if about else nullcontext():
                yield
        except CarotidError as error:
            self.messages += str(error).splitlines()

    def error(self) -> CarotidError:
        return CarotidError("\n".join(self.messages))

    def raise_any(self) -> None:
        if self.messages:
            raise self.error()
