"""Progress lines for long jobs. Short ones say nothing, and neither does the library outside a job."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")
SECONDS_BETWEEN_LINES = 20.0


@dataclass(eq=False)
class _Loop:
    label: str
    total: int
    done: int = 0
    start: float = field(default_factory=time.monotonic)
    each: float = 0.0

    def __str__(self) -> str:
        left = f", about {_span(self.each * (self.total - self.done))} left" if self.done else ""
        return f"{self.label} {self.done:,} of {self.total:,}{left}"


_loops: list[_Loop] = []


def with_progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Pass the items on, and count them for `reporting`."""
    loop = _Loop(label, total)
    _loops.append(loop)
    try:
        for done, item in enumerate(items, start=1):
            loop.each, loop.done = (time.monotonic() - loop.start) / done, done
            yield item
    finally:
        _loops.remove(loop)


@contextmanager
def reporting(job: str) -> Iterator[None]:
    """Say how far the outermost counted loop is, or else that the job lives, less often as time goes by."""
    start, ended = time.monotonic(), threading.Event()

    def report() -> None:
        while not ended.wait(max(SECONDS_BETWEEN_LINES, (time.monotonic() - start) / 10)):
            state = next(iter(_loops[:1]), "working")
            print(f"  {job}, after {_span(time.monotonic() - start)}: {state}", file=sys.stderr, flush=True)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
