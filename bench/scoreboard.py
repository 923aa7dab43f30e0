"""Runs the pytest-benchmark suite in a clean process, and keeps what the scoreboard shows."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastmetric as fm
from bench.workloads import OURS

Row = dict[str, Any]


def environment(backend: str, threads: int | None) -> dict[str, str]:
    """Every library at its best on the back end's instruction set, and on as many threads."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    env["FASTMETRIC_BACKEND"] = backend
    if backend.startswith("avx512"):
        env["OPENBLAS_CORETYPE"] = "SkylakeX"  # faiss bundles an OpenBLAS that mistakes new CPUs
    elif backend == "avx2":
        env |= {"OPENBLAS_CORETYPE": "Haswell", "FAISS_SIMD_LEVEL": "AVX2"}
        env["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_ICL AVX512_SPR"
    if threads:
        env["OMP_NUM_THREADS"] = str(threads)
    return env


def run(select: str = "", backend: str = "", threads: int | None = None) -> dict[str, Row]:
    """For each workload: our time, error and memory, and each peer's time, error and target."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "run.json")
        suite = Path(__file__).with_name("test_scoreboard.py")
        command = [sys.executable, "-m", "pytest", "-q", "--disable-warnings", str(suite)]
        command += ["-k", select, "--benchmark-quiet", f"--benchmark-json={output}"]
        subprocess.run(command, env=environment(backend or fm.backend(), threads), check=True)
        timings = json.loads(output.read_text())["benchmarks"]
    rows: dict[str, Row] = {}
    for timing in timings:
        info = timing["extra_info"] | {"ms": 1e3 * timing["stats"]["min"]}
        facts = {key: float(f"{v:.4g}") for key, v in info.items() if isinstance(v, int | float)}
        known = rows.setdefault(info["workload"], {}).setdefault(info["contender"], facts)
        known["ms"] = min(known["ms"], facts["ms"])
    return rows


def duration(ms: float) -> str:
    return f"{ms * 1e3:.3g} µs" if ms < 0.1 else f"{ms:.3g} ms" if ms < 999 else f"{ms / 1e3:.3g} s"


def error(facts: Row) -> str:
    return "" if "error" not in facts else f"{facts['error']:.0e}" if facts["error"] else "0"


HEADINGS = "workload", "time", "error", "peer", "time", "error", "ratio", "target"


def lines(rows: dict[str, Row]) -> Iterator[tuple[str, ...]]:
    """A line for each workload and peer."""
    for name, row in rows.items():
        ours = row[OURS]
        peers = {peer: facts for peer, facts in row.items() if peer != OURS}
        first = name, duration(ours["ms"]), error(ours)
        for peer, facts in peers.items():
            ratio, target = facts["ms"] / ours["ms"], facts.get("target", 0)
            aim = f"{target:.3g}x{' missed' * (ratio < target)}" if target else ""
            yield *first, peer, duration(facts["ms"]), error(facts), f"{ratio:.2f}x", aim
            first = "", "", ""
        if not peers:
            yield *first, *[""] * 5
