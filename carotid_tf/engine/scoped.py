"""Settings that last for one call, so that the process which hosts the library is left as it was."""

import inspect
import logging
import os
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

from carotid_tf.engine.runtime import limit_threads, owns_process

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Calls:
    """The public calls in progress. They may overlap in threads, so the last to end undoes what all set."""

    def __init__(self) -> None:
        self._lock, self._count, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def one(self, threads: int | None) -> Iterator[None]:
        try:
            with self._lock:
                self._count += 1
                if self._count == 1:
                    self._note_settings()
                if threads is not None:
                    self._limit(threads)
            with _blas().limit(limits=threads):  # Only the thread that limits BLAS can lift the limit.
                yield
        finally:
            with self._lock:
                self._count -= 1
                if not self._count:
                    self._undo.close()

    def _note_settings(self) -> None:
        self._undo.callback(random.setstate, random.getstate())  # Keras draws on it for each new layer.
        self._undo.callback(_restore, _blas().limit(limits=None))
        self._undo.enter_context(quiet("tensorflow", logging.ERROR))

    def _limit(self, threads: int) -> None:
        """TensorFlow sizes its pool once for a whole process, so only in our own can it be limited."""
        if owns_process():
            limit_threads(threads)
            return
        from SimpleITK import ProcessObject

        self._undo.callback(
            ProcessObject.SetGlobalDefaultNumberOfThreads, ProcessObject.GetGlobalDefaultNumberOfThreads()
        )
        ProcessObject.SetGlobalDefaultNumberOfThreads(threads)


_calls = _Calls()


def _restore(limits: AbstractContextManager[object]) -> None:
    """Go back to the limits from before these were made, and leave BLAS free for any thread to limit."""
    with limits:
        pass


def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def scoped_settings(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Hold a public function to its argument `threads`, and put the process's settings back afterwards."""

    @wraps(function)
    def scoped(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with _calls.one(inspect.signature(function).bind(*args, **kwargs).arguments.get("threads")):
            return function(*args, **kwargs)

    return scoped


@contextmanager
def quiet(logger: str, lowest_level: int) -> Iterator[None]:
    """Drop a logger's lesser messages in this block."""

    def matters(record: logging.LogRecord) -> bool:
        return record.levelno >= lowest_level

    logging.getLogger(logger).addFilter(matters)
    try:
        yield
    finally:
        logging.getLogger(logger).removeFilter(matters)


@contextmanager
def environment_variable(name: str, value: str) -> Iterator[None]:
    """Set a variable in this block, for a library that reads it on import."""
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before
