"""What this CPU can do at most, and the share of it that the core kernels reach."""

import contextlib
import importlib
import io
import runpy
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
lazy from Cython.Build import cythonize
lazy from setuptools import Extension, setup

import fastmetric as fm
from bench import data
from fastmetric.engine.limits import default_threads

ROOT = Path(__file__).parent.parent


def _peak_loops(folder: str) -> ModuleType:
    """peak.pyx, compiled with the flags of the back end in use."""
    build = runpy.run_path(str(ROOT / "setup.py"))
    flags = [*build["GNU_FLAGS"], *build["X86_TIERS"].get(fm.backend(), [])]
    module = Extension(
        "peak", [str(ROOT / "bench/peak.pyx")], [str(ROOT / "src")], extra_compile_args=flags
    )
    with contextlib.redirect_stderr(io.StringIO()):  # Cython warns of each overloaded primitive
        modules = cythonize(
            module, quiet=True, build_dir=folder, compiler_directives=build["DIRECTIVES"]
        )
    with contextlib.chdir(folder):
        setup(ext_modules=modules, script_args=["-q", "build_ext", "-b", folder, "-t", folder])
    sys.path.append(folder)
    return importlib.import_module("peak")


def _best(*calls: Callable[[], Any]) -> list[float]:
    """Taking turns, so that a noisy moment hits all alike."""
    return np.min([[timeit.timeit(call, number=1) for call in calls] for _ in range(9)], 0).tolist()


def _on_threads(call: Callable[[], Any], threads: int) -> None:
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: call(), range(threads)))


def shares() -> Iterator[tuple[str, str, str, str, str]]:
    """A kernel, its limit on all threads, its own rate, the share, and the threads' gain."""
    threads, n = default_threads(), 6144
    with tempfile.TemporaryDirectory() as folder:
        peak = _peak_loops(folder)
    fma, count = partial(peak.multiply_adds, 3 * 10**7, 0.5), partial(peak.popcounts, 4 * 10**7, 3)
    flops, bits = fma()[0], count()[0]
    x, y = data.normal(n, n, 768)
    single = partial(fm.cdist, x.astype("f"), y.astype("f"), dtype="f")
    packed = [fm.Bits.from_packed(v) for v in data.integers(n, n, 1024, 256)]
    hamming = partial(fm.cdist, *packed, "hamming_count")
    thin = partial(fm.cdist, *data.normal(n, n, 4), "sqeuclidean")
    size = 8 * n * n // threads
    rows = (
        ("cosine x 768", fma, flops, 2 * 768, "TFLOP/s", partial(fm.cdist, x, y, "cosine")),
        ("euclidean x 768", fma, flops, 2 * 768, "TFLOP/s", partial(fm.cdist, x, y)),
        ("euclidean float32 x 768", fma, 2 * flops, 2 * 768, "TFLOP/s", single),
        ("hamming_count x 8192 bits", count, bits, 8192, "Tbit/s", hamming),
        ("sqeuclidean x 4", partial(np.ones, size // 8), size, 8, "GB/s", thin),
    )
    for name, loop, loop_work, pair_work, unit, kernel in rows:
        idle, ours, alone = _best(
            partial(_on_threads, loop, threads), kernel, partial(kernel, threads=1)
        )
        scale = 1e12 if unit[0] == "T" else 1e9
        limit, rate = threads * loop_work / idle / scale, n * n * pair_work / ours / scale
        yield (
            name,
            f"{limit:.3g} {unit}",
            f"{rate:.3g} {unit}",
            f"{rate / limit:.0%}",
            f"{alone / ours:.2f}x",
        )
