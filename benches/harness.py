"""Timing and peak memory."""

import contextlib
import ctypes
import gc
import math
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def best_time(call: Callable[[], Any], budget: float = 2.0) -> tuple[float, Any]:
    """The fastest of the runs that fit in `budget` seconds, and the answer. At least one."""
    best, spent, answer = math.inf, 0.0, None
    while spent < budget:
        del answer
        started = time.perf_counter()
        answer = call()
        elapsed = time.perf_counter() - started
        best, spent = min(best, elapsed), spent + elapsed
    return best, answer


def _status(field: str) -> float:
    return (
        int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
    )


def peak_memory(call: Callable[[], Any]) -> tuple[float, float]:
    """The most megabytes resident during a call: beyond those before it, and in all. Linux only."""
    if not Path("/proc/self/clear_refs").exists():
        return math.nan, math.nan
    gc.collect()
    with contextlib.suppress(OSError, AttributeError):
        # Freed memory that the allocator kept would hide new allocations.
        ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    call()
    return _status("VmHWM") - before, _status("VmHWM")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
