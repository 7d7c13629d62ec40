"""Progress, on stderr."""

import time
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from carotid_tf.errors import legible

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

FIRST_ESTIMATE_S = 10
LATER_ESTIMATES_S = 120


def say(text: str) -> None:
    _console.print(legible(text))


class Meter:
    """A bar on a terminal and, there or in a log, an early and then an occasional estimate of the time."""

    def __init__(self, title: str, total_work: float) -> None:
        columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        self._bar = Progress(*columns, console=_console, transient=True, disable=not _console.is_terminal)
        self._task = self._bar.add_task(title, total=total_work)
        self._title, self._left = title, total_work
        self._began_s = time.monotonic()
        self._timed_from_s: float | None = None
        self._timed_work = 0.0
        self._next_estimate_s: float = FIRST_ESTIMATE_S

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._bar.stop()

    def skip(self, work: float) -> None:
        """Count work that takes no time now, because it was done before or is not needed."""
        self._left -= work
        self._bar.advance(self._task, work)

    def advance(self, work: float) -> None:
        self.skip(work)
        now_s = time.monotonic()
        if self._timed_from_s is None:  # The first piece pays for starting up.
            self._timed_from_s = now_s
            return
        self._timed_work += work
        timed_s = now_s - self._timed_from_s
        if timed_s >= self._next_estimate_s:
            self._next_estimate_s = timed_s + LATER_ESTIMATES_S
            left_s = max(self._left, 0) * timed_s / self._timed_work
            total_s = now_s - self._began_s + left_s
            say(f"{self._title}: about {_duration(total_s)} in all, {_duration(left_s)} to go")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
