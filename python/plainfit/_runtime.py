"""Threads and progress bars for the jobs that run in Rust."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple

import joblib

from . import _core

MAX_THREADS = 256
QUIET_SECONDS = 1.0

if level := os.environ.get("PLAINFIT_SIMD"):
    _core.force_vector_level(level)


class Runtime(NamedTuple):
    threads: int = 1
    progress: Callable[[int, int], None] | None = None


@cache
def _cores() -> int:
    return joblib.cpu_count()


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
        self._bar: Any = None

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
