"""How many threads and how much memory this process may use."""

import functools
import math
import operator
import os
import sys
from typing import Any


def _words(path: str) -> list[str]:
    """The words of a kernel status file; none on a system that lacks it."""
    try:
        with open(path) as file:
            return file.read().split()
    except OSError:
        return []


def _control_groups() -> list[str]:
    """The folders of this process's control group and of its ancestors."""
    own = next((word[3:] for word in _words("/proc/self/cgroup") if word.startswith("0::")), "/")
    parts = own.rstrip("/").split("/")
    return ["/sys/fs/cgroup" + "/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


@functools.cache
def _cpu_quota() -> int | None:
    legacy = "/sys/fs/cgroup/cpu/cpu.cfs_"
    settings = [_words(f"{group}/cpu.max") for group in _control_groups()]
    settings.append(_words(f"{legacy}quota_us") + _words(f"{legacy}period_us"))
    quotas = [int(s[0]) / int(s[1]) for s in settings if len(s) == 2 and s[0].isdigit()]
    return math.ceil(min(quotas)) if quotas else None


@functools.cache
def _thread_pools() -> list[Any]:
    """The native pools that threadpoolctl limits. NumPy's BLAS is always loaded by now."""
    return list(sys.modules["threadpoolctl"].ThreadpoolController().lib_controllers)


def checked_threads(threads: Any, name: str = "threads") -> int:
    try:
        count = operator.index(threads)
    except TypeError:
        raise TypeError(f"{name} must be a positive integer, not {threads!r}") from None
    if count < 1:
        raise ValueError(f"{name} must be at least 1, not {count}; leave it out to use every core")
    return count


def default_threads() -> int:
    """``FASTMETRIC_NUM_THREADS``, or else the least of the limits that others have set."""
    if own := os.environ.get("FASTMETRIC_NUM_THREADS", "").strip():
        return checked_threads(int(own) if own.isdigit() else own, "FASTMETRIC_NUM_THREADS")
    limits = [os.process_cpu_count(), _cpu_quota()]
    openmp = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if openmp.isdigit():
        limits.append(int(openmp))
    if hasattr(sys.modules.get("threadpoolctl"), "ThreadpoolController"):
        limits += [pool.num_threads for pool in _thread_pools()]
    return min(filter(None, limits), default=1)


def available_memory() -> float:
    """The bytes that a new array may take; infinite where the system does not say."""
    limits = [math.inf]
    if "MemAvailable:" in (words := _words("/proc/meminfo")):
        free = (int(words[words.index(name) + 1]) for name in ("MemAvailable:", "SwapFree:"))
        limits.append(1024 * sum(free))
    elif hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    paths = [f"{group}/memory.max" for group in _control_groups()]
    for path in [*paths, "/sys/fs/cgroup/memory/memory.limit_in_bytes"]:
        limits += [int(word) for word in _words(path) if word.isdigit()]
    return min(limits)
