"""Runs the pytest-benchmark suite in a clean process, and keeps what the scoreboard shows."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import fastmetric as fm
from bench.report import Row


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
    for timing in sorted(timings, key=lambda timing: timing["params"]["index"]):
        info = timing["extra_info"] | {"ms": 1e3 * timing["stats"]["min"]}
        facts = {key: float(f"{v:.4g}") for key, v in info.items() if isinstance(v, int | float)}
        known = rows.setdefault(info["workload"], {}).setdefault(info["contender"], facts)
        known["ms"] = min(known["ms"], facts["ms"])
    return rows
