"""The one seam between this process and a Dask cluster."""

import logging
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from carotid_tf.engine.runtime import own_process, owns_process
from carotid_tf.engine.scoped import quiet
from carotid_tf.errors import CarotidError
from carotid_tf.progress import say

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_TIMEOUT_S = 15
CLUSTER_BACKLOG = 2000  # Enough for any cluster to stay busy, and to grow under dask-jobqueue.


@dataclass(frozen=True)
class Workers:
    """Runs calls on an executor or, with none, one by one in the calling thread."""

    executor: Executor | None = None
    backlog: int = 1
    deaths: tuple[type[Exception], ...] = ()  # What a call raises once it has killed too many workers.

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        if_fatal: Callable[[Item], Result] | None = None,
    ) -> Iterator[Result]:
        """The results in order. Only `backlog` calls are handed out at a time, so memory stays flat.

        A call whose worker dies is repeated on another. `if_fatal` stands in for one that keeps killing them.
        """
        if self.executor is None:
            yield from map(function, items)
            return
        pending: deque[tuple[Item, Future[Result]]] = deque()
        try:
            for item in items:
                pending.append((item, self.executor.submit(function, item)))
                if len(pending) >= self.backlog:
                    yield self._result(*pending.popleft(), if_fatal)
            while pending:
                yield self._result(*pending.popleft(), if_fatal)
        finally:
            for _, future in pending:
                future.cancel()

    def _result(
        self, item: Item, future: Future[Result], if_fatal: Callable[[Item], Result] | None
    ) -> Result:
        try:
            return future.result()
        except self.deaths:
            if if_fatal is None:
                raise
            return if_fatal(item)


@contextmanager
def workers_at(scheduler: str | None, threads: int = 1) -> Iterator[Workers]:
    """The workers of the Dask scheduler at an address or, with none, `threads` of this process."""
    if scheduler is not None:
        # Dask would print a traceback when the scheduler goes away.
        with quiet("distributed.client", logging.CRITICAL), _cluster(scheduler) as workers:
            yield workers
    elif threads > 1:
        with ThreadPoolExecutor(threads) as executor:
            yield Workers(executor, 2 * threads)
    else:
        yield Workers()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        import dask
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError
    except ImportError:
        raise CarotidError("--scheduler needs Dask: install carotid-tf with its extra `cluster`") from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise CarotidError(f"scheduler {address}: cannot connect: {error}") from None
    # A fit carries its training data, which is large on purpose.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            if not client.nthreads():
                say(f"scheduler {address}: has no workers yet; waiting for them")
            yield Workers(_Sealed(client.get_executor(pure=False)), CLUSTER_BACKLOG, (KilledWorker,))
        except KilledWorker as error:
            raise CarotidError(
                f"scheduler {address}: workers keep dying, perhaps of memory: {error}"
            ) from None
        except (CancelledError, ClosedClientError, CommClosedError):
            raise CarotidError(f"scheduler {address}: went away: repeat the command to resume") from None


@dataclass
class _Sealed(Executor):
    """Sends each call as plain bytes.

    Dask would unpack it in the scheduler and in the worker's event loop, and both would stop answering
    for as long as TensorFlow takes to import.
    """

    dask_executor: Executor

    def submit(self, function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        import cloudpickle

        call = cloudpickle.dumps(partial(function, *args, **kwargs))
        return self.dask_executor.submit(_unseal, call, owns_process())


def _unseal(call: bytes, from_command: bool) -> Any:
    """Make the call. The command tunes its workers as it does its own process."""
    if from_command:
        own_process()
    return pickle.loads(call)()
