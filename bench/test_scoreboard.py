"""Times every contender on every workload, one after another in one process."""

import functools
import time
import timeit
import tracemalloc

import pytest

from bench.peers import Lazy
from bench.report import OURS
from bench.workloads import WORKLOADS

TURNS, SECONDS = 3, 0.25
"""Contenders take turns of about this length, so that a noisy spell hits them alike."""
SLOW = set()
"""The contenders that take seconds, and so get one turn."""
IN_ORDER = sorted(enumerate(WORKLOADS), key=lambda item: "faiss" in item[1].contenders)
"""Once faiss is loaded, scikit-learn's search runs at the speed of one thread."""


@functools.lru_cache(maxsize=1)
def inputs_of(index):
    return WORKLOADS[index].inputs()


def working_memory(call, inputs):
    """The peak bytes beyond the inputs and the result."""
    tracemalloc.start()
    _result = call(*inputs)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak - kept


@pytest.mark.parametrize(
    ("index", "turn", "contender"),
    [
        pytest.param(index, turn, contender, id=f"{workload.name}-{contender}-{turn}")
        for index, workload in IN_ORDER
        for turn in range(TURNS)
        for contender in workload.contenders
    ],
)
def test_workload(benchmark, index, turn, contender):
    if (index, contender) in SLOW:
        pytest.skip("timed already")
    workload = WORKLOADS[index]
    call = workload.contenders[contender]
    try:
        inputs, call = inputs_of(index), call.loaded() if isinstance(call, Lazy) else call
        start = time.perf_counter()
        result = call(*inputs)
        seconds = time.perf_counter() - start
    except ImportError as missing:
        pytest.skip(str(missing))
    info = benchmark.extra_info
    info.update(workload=workload.name, contender=contender, target=workload.targets.get(contender))
    if turn == 0 and workload.error and contender != "X @ Y.T":
        info["error"] = workload.error(contender, result, *inputs)
    del result
    if turn == 0 and contender == OURS:
        info["memory"] = working_memory(call, inputs)
        assert info.get("error", 0) < (1e-5 if "float32" in workload.name else 1e-12)
    time.sleep(0.2)  # BLAS and OpenMP threads spin for a while after a call
    if seconds < 0.3:  # a first call also pays for imports and fresh memory
        seconds = timeit.timeit(lambda: call(*inputs), number=1)
    iterations = 2000 if seconds < 2e-4 else 1
    rounds = max(1, min(30, int(SECONDS / seconds)))
    if seconds > 2:
        SLOW.add((index, contender))
    benchmark.pedantic(lambda: call(*inputs) is None, rounds=rounds, iterations=iterations)
