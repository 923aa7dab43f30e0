"""Large problems: their time and memory, each in a process of its own. Linux only."""

import multiprocessing
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fastmetric as fm
from bench import data

type Call = Callable[[], Any]


def _rows(n: int, features: int) -> Any:
    return data.normal(n, 0, features)[0]


def _hashes(n: int) -> fm.Bits:
    return fm.Bits.from_ints(data.generator().integers(2**63, size=n))


def _to_disk(n: int) -> Call:
    x = _rows(n, 16)

    def call() -> None:
        with tempfile.TemporaryDirectory() as folder:
            values = fm.pdist(x, out=Path(folder, "matrix.npy"))
            assert np.array_equal(values[-4950:], fm.pdist(x[-100:]))

    return call


def _groups(function: Any, n: int, groups: int, **options: Any) -> Call:
    return partial(function, _rows(n, 32), data.generator().integers(groups, size=n), **options)


PROBLEMS: dict[str, tuple[int, Callable[[int], Call]]] = {
    "cdist, n² x 128": (20_000, lambda n: partial(fm.cdist, *data.normal(n, n, 128))),
    "knn, k=10, n x 64": (200_000, lambda n: partial(fm.knn, _rows(n, 64), k=10)),
    "within 4 bits, n 64-bit hashes": (
        10**6, lambda n: partial(fm.within, _hashes(n), threshold=4, metric="hamming_count")
    ),
    "pdist to a file, n x 16": (50_000, _to_disk),
    "silhouette, n x 32, 20 groups": (100_000, partial(_groups, fm.silhouette, groups=20)),
    "group_distances, n x 32, 1000 groups": (
        100_000, partial(_groups, fm.group_distances, groups=1000)
    ),
}  # fmt: skip


def _private_bytes() -> int:
    found = re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])


def _measure(name: str, n: int) -> tuple[float, float]:
    """The seconds, and the peak private bytes beyond the inputs and the result."""
    call, done = PROBLEMS[name][1](n), threading.Event()
    np.ones(2**29)  # a virtual machine takes seconds over its first touch of so much memory
    samples = [_private_bytes()]

    def watch() -> None:
        while not done.wait(0.005):
            samples.append(_private_bytes())

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        result = call()
    finally:
        done.set()
    seconds = time.perf_counter() - start
    size = sum(
        getattr(part, "nbytes", 0) for part in (result if isinstance(result, tuple) else [result])
    )
    return seconds, max(*samples, _private_bytes()) - samples[0] - size


def sizes() -> Iterator[tuple[str, ...]]:
    """Each problem at its size, and at a tenth of the work."""
    for name, (n, _) in PROBLEMS.items():
        cells = [name, f"{n:,}"]
        for rows in n, round(n / 10**0.5):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds, memory = pool.submit(_measure, name, rows).result()
            cells += [f"{seconds:.3g} s", f"{max(memory, 0) / 1e6:.0f} MB"]
        yield tuple(cells)


def import_cost() -> str:
    """What importing fastmetric adds to importing NumPy."""
    code = "import numpy, timeit; print(timeit.timeit('import fastmetric', number=1))"
    with tempfile.TemporaryDirectory() as cache:  # with bytecode, as after an install
        command = [sys.executable, "-E", "-X", f"pycache_prefix={cache}", "-c", code]
        seconds = min(float(subprocess.check_output(command)) for _ in range(10))
    return f"{1e3 * seconds:.0f} ms"
