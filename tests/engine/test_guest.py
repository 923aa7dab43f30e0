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


@linux
@pytest.mark.unsanitized
def test_memory_does_not_grow_over_100_000_calls():
    code = """
        import contextlib, gc, sys, scipy.sparse
        from fastmetric import distance
        x = np.random.default_rng(0).random((12, 5))
        labels, csr = np.arange(12) % 3, scipy.sparse.csr_array(np.eye(4, 900))
        calls = [lambda: fm.cdist(x), lambda: distance.cosine(x[0], x[1])] * 4 + [
            lambda: fm.pdist(x, w=x[0]), lambda: fm.paired(x, x, "jaccard"),
            lambda: fm.knn(x, k=2), lambda: fm.within(x, threshold=1),
            lambda: fm.within(x, threshold=9, max_pairs=1), lambda: fm.cdist(x, x.T),
            lambda: fm.cdist(csr), lambda: fm.silhouette(x, labels),
            lambda: fm.contingency(x[:, 0], labels), lambda: fm.squareform(x[0, :3]),
            lambda: fm.cdist(x, metric="seuclidean"), lambda: fm.pdist(x > 0.5, "hamming"),
        ]
        def used_after(rounds):
            for call in calls * rounds:
                with contextlib.suppress(ValueError, MemoryError):
                    call()
            gc.collect()
            pages = int(open("/proc/self/statm").read().split()[1])
            return np.array([pages, sys.getallocatedblocks(), sys.getrefcount(x)])
        before = used_after(200)
        print(*used_after(5000) - before)
    """
    pages, objects, references = map(int, run_python(code).split())
    assert (pages < 100, objects < 1000, references) == (True, True, 0), (pages, objects)


def test_inputs_that_change_during_a_call_reach_nothing_out_of_bounds(compiled):
    """Any numbers may come out, and any clear error. A stray access ends the process."""
    code = """
        import contextlib, sys, threading, scipy.sparse
        sys.setswitchinterval(1e-5)
        rng = np.random.default_rng(0)
        x, labels = rng.random((1300, 32)), rng.integers(4, size=(2, 60_000))
        bits = rng.integers(256, size=(900, 32), dtype=np.uint8)
        csr = scipy.sparse.random_array((300, 2000), density=0.01, format="csr", rng=rng)
        wild = [(x, np.nan), (x, 1e300), (labels, 2**40), (labels, -(2**62)), (bits, 255),
                (csr.indices, 2**30), (csr.indices, -5), (csr.indptr, 2**30), (csr.indptr, 0)]
        def meddle():
            while True:
                for array, value in wild:
                    kept = array[1::7].copy()
                    array[1::7] = value
                    array[1::7] = kept
        threading.Thread(target=meddle, daemon=True).start()
        calls = [
            lambda: fm.knn(x, k=2), lambda: fm.within(x, threshold=1), lambda: fm.pdist(x[:99]),
            lambda: fm.contingency(*labels), lambda: fm.contingency(*labels, sparse=True),
            lambda: fm.cdist(labels.reshape(60, -1), metric="hamming"),
            lambda: fm.pairwise_contingency(labels), lambda: fm.cdist(csr, metric="cityblock"),
            lambda: fm.within(fm.Bits.from_packed(bits), threshold=0.1, metric="jaccard"),
            lambda: fm.group_distances(x, labels[0, :1300], "centroid"),
            lambda: fm.silhouette(x[:200], labels[0, :200]),
        ]
        for call in calls * 25:
            with contextlib.suppress(ValueError, IndexError, MemoryError):
                call()
        print("alive")
    """
    assert run_python(code, env=os.environ | {"FASTMETRIC_BACKEND": compiled}) == "alive"
