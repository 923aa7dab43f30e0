"""Threads, forks, signals and memory: living in someone else's process."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import fastmetric as fm
from fastmetric.engine import limits
from fastmetric.engine.workers import run_tasks
from tests.samples import assert_same, run_python

X = np.random.default_rng(0).normal(size=(400, 30))
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")


def test_many_callers_at_once():
    metric = fm.Metric("mahalanobis").fit(X)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda i: fm.cdist(X[i:], X, metric, threads=3), range(32)))
    for i, result in enumerate(results):
        assert_same(result, results[0][i:])


@linux
def test_a_child_computes_after_a_threaded_call():
    code = """
        import os
        x = np.random.default_rng(0).normal(size=(1500, 50))
        before = fm.pdist(x, threads=2)
        if os.fork() == 0:
            os._exit(0 if np.array_equal(fm.pdist(x, threads=2), before) else 1)
        print(os.wait()[1])
    """
    assert run_python(code) == "0"


@linux
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_long_call_and_its_threads(threads):
    # Left alone, the call would take hours, and run_python would give up.
    code = f"""
        import _thread, os, signal, threading
        x = np.broadcast_to(np.arange(1e6), (8000, 10**6))
        timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
        try:
            timer.start()
            fm.pdist(x, "minkowski", p=1.5, threads={threads})
        except KeyboardInterrupt:
            timer.join()
            print("interrupted", fm.pdist([[0], [2]]))
    """
    assert run_python(code) == "interrupted [2.]"


def test_an_exception_in_a_function_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        fm.cdist(X, X, lambda u, v: 1 // 0, threads=2)


@pytest.mark.parametrize("nanoseconds", [0, 1e9])
def test_an_exception_in_a_worker_stops_the_rest(nanoseconds):
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda task: 1 // (task - 5), range(10**12), 3, nanoseconds)


@pytest.fixture
def unlimited(monkeypatch):
    """A machine with 64 cores, on which nobody has set a limit."""
    monkeypatch.delenv("FASTMETRIC_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(limits, "_control_groups", lambda: ["group"])
    monkeypatch.setattr(limits, "_words", lambda path: [])
    monkeypatch.setattr(limits, "_cpu_quota", limits._cpu_quota.__wrapped__)
    monkeypatch.delitem(sys.modules, "threadpoolctl")
    assert limits.default_threads() == 64


def test_each_way_of_limiting_threads(unlimited, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    assert limits.default_threads() == 16
    monkeypatch.setenv("OMP_NUM_THREADS", "8,2")
    assert limits.default_threads() == 8
    monkeypatch.setattr(limits, "_words", lambda p: ["250000", "100000"] * (p == "group/cpu.max"))
    assert limits.default_threads() == 3
    monkeypatch.setenv("FASTMETRIC_NUM_THREADS", "12")
    assert limits.default_threads() == 12
    monkeypatch.setenv("FASTMETRIC_NUM_THREADS", "many")
    with pytest.raises(TypeError, match="FASTMETRIC_NUM_THREADS"):
        limits.default_threads()


@linux
def test_threadpoolctl_limits_threads(monkeypatch):
    monkeypatch.delenv("FASTMETRIC_NUM_THREADS", raising=False)
    with threadpool_limits(1):
        assert limits.default_threads() == 1


def test_a_container_s_memory_limit_is_respected(unlimited, monkeypatch):
    monkeypatch.setattr(limits, "_words", lambda p: ["100000000"] * (p == "group/memory.max"))
    with pytest.raises(MemoryError, match="0.1 GB"):
        fm.cdist(np.zeros((6000, 1)))


@linux
@pytest.mark.unsanitized
def test_an_address_space_cap_gives_a_memory_error():
    code = """
        import resource
        x = np.ones((12000, 4))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 30_000_000, -1))
        try:
            fm.cdist(x)
        except MemoryError:
            print("refused", fm.pdist(x[:1000], threads=8).max())
    """
    assert run_python(code) == "refused 0.0"
