"""The ``fastmetric`` command."""

import argparse
import ast
import platform
import sys
import timeit
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from tokenize import TokenError
from typing import Any

import numpy as np
lazy from scipy.spatial import distance

import fastmetric as fm
from fastmetric.engine.limits import default_threads
from fastmetric.types import Array


def info(_: argparse.Namespace) -> None:
    """Show the version, the back ends and the thread count."""
    print(f"fastmetric {fm.__version__}")
    print(f"Python {platform.python_version()}, NumPy {np.__version__}, {platform.machine()}")
    print(f"back end: {fm.backend()} (this CPU runs {', '.join(fm.backends())})")
    print(f"threads: {default_threads()}")
    print(f"metrics: {len(fm.list_metrics())}")


def _timed(call: Callable[[], Array]) -> tuple[Array, float]:
    """The better of two runs: the first may wait for the system to find fresh memory."""
    first = timeit.timeit(call, number=1)
    start = timeit.default_timer()
    return call(), min(first, timeit.default_timer() - start)


def demo(options: argparse.Namespace) -> None:
    """Time a large Euclidean matrix on generated data, and check a sample of it."""
    rng = np.random.default_rng(0)
    n = options.rows or (1000 if fm.backend() == "numpy" else 5000)
    x, y = rng.normal(size=(2, n, 128))
    matrix, seconds = _timed(lambda: fm.cdist(x, y))
    print(f"{n:,} x {n:,} Euclidean distances over 128 features: {seconds * 1e3:,.1f} ms")
    print(f"back end: {fm.backend()}, threads: {default_threads()}")
    rows, columns = rng.integers(n, size=(2, 100))
    expected = fm.reference.cdist(x[rows], y[columns])
    error = np.abs(matrix[np.ix_(rows, columns)] / expected - 1).max()
    print(f"greatest relative error of {expected.size:,} values against the reference: {error:.1e}")
    if not error < 1e-12:
        raise ArithmeticError("the kernels disagree with the reference")
    if find_spec("scipy"):
        _, theirs = _timed(lambda: distance.cdist(x, y))
        print(f"SciPy's cdist: {theirs * 1e3:,.1f} ms; speed-up: {theirs / seconds:.1f}x")


def _load(path: str) -> Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise ValueError(f"{path} is not a whole .npy file without pickles: {error}") from None


def _parameter(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    if value.endswith(".npy"):
        return name, _load(value)
    try:
        return name, ast.literal_eval(value)
    except ValueError, SyntaxError:
        return name, float(value) if value.lower() in ("inf", "nan") else value


def matrix(options: argparse.Namespace) -> None:
    """Write the matrix between the rows of two .npy files, or of one with itself."""
    x, params = _load(options.X), dict(map(_parameter, options.parameter))
    if "missing" in params and x.dtype.kind in "SU":
        params["missing"] = x.dtype.type(str(params["missing"])).item()
    metric = fm.Metric(options.metric, **params)
    keywords = {
        "out": options.out,
        "dtype": options.dtype,
        "threads": options.threads,
        "progress": sys.stderr.isatty(),
    }
    if not options.condensed:
        fm.cdist(x, options.Y and _load(options.Y), metric, **keywords)
    elif options.Y is None:
        fm.pdist(x, metric, **keywords)
    else:
        raise ValueError("--condensed takes one input file")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("fastmetric", description="Fast, exact distance matrices.")
    parser.add_argument("--version", action="version", version=fm.__version__)
    commands = parser.add_subparsers(required=True)
    own = {}
    for run in demo, info, matrix:
        own[run] = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        own[run].set_defaults(run=run)
    own[demo].add_argument("--rows", type=int, help="the side of the matrix")
    add = own[matrix].add_argument
    add("X", help="a .npy file with a row per observation")
    add("Y", nargs="?", help="another; by default X")
    add("-m", "--metric", default="euclidean")
    add("-o", "--out", required=True, help="the .npy file to write")
    add("-p", "--parameter", action="append", default=[], metavar="NAME=VALUE",
        help="a parameter of the metric: p=3, or w=weights.npy")  # fmt: skip
    add("--condensed", action="store_true", help="each pair once, as pdist gives them")
    add("--dtype", help="the result's type, such as float32")
    add("--threads", type=int)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status. An error is one line."""
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except (ValueError, TypeError, OSError, MemoryError, ArithmeticError) as error:
        print("fastmetric: error:", *str(error).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
