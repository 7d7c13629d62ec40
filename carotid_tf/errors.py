"""The failures that a user can act on. The command prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext


class CarotidError(Exception):
    """A failure whose message names the file, server or setting, and the cause."""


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
