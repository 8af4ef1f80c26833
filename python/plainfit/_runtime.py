"""Threads and progress bars for the jobs that run in Rust."""

import os
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from numbers import Integral
from typing import NamedTuple

from . import _core
from ._types import Foreign

MAX_THREADS = 256
QUIET_SECONDS = 1.0

if level := os.environ.get("PLAINFIT_SIMD"):
    _core.force_vector_level(level)


def vector_level() -> str:
    """The vector instructions in use, such as "avx2"."""
    return _core.vector_level()


class Runtime(NamedTuple):
    threads: int = 1
    progress: Callable[[int, int], None] | None = None


@cache
def _cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def count_threads(n_jobs: int | None) -> int:
    """None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is None:
        return min(_cores(), MAX_THREADS)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a nonzero whole number, got {n_jobs!r}")
    return min(max(int(n_jobs if n_jobs > 0 else _cores() + 1 + n_jobs), 1), MAX_THREADS)


class Progress:
    """A bar on standard error that appears only if the work lasts."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._started = time.monotonic()
        self._bar: Foreign = None

    def __call__(self, done: int, planned: int) -> None:
        if self._bar is None:
            if time.monotonic() - self._started < QUIET_SECONDS:
                return
            from tqdm.auto import tqdm

            hidden = {"0": True, "1": False}.get(os.environ.get("PLAINFIT_PROGRESS", ""))
            self._bar = tqdm(desc=self._label, leave=False, disable=hidden, miniters=0)
        if not self._bar.disable:
            self._bar.total = planned or None
            self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def running(n_jobs: int | None, label: str) -> Iterator[Runtime]:
    progress = Progress(label)
    try:
        yield Runtime(count_threads(n_jobs), progress)
    finally:
        progress.close()


def read_ahead[T](items: Generator[T]) -> Generator[T]:
    """Makes each item on another thread while the last is used. The first is made here, where
    Ctrl-C lands, as it may have to wait for a whole file."""
    with closing(items), ThreadPoolExecutor(1) as reader:
        item = next(items, None)
        while item is not None:
            following = reader.submit(next, items, None)
            yield item
            item = following.result()
