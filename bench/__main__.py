"""Prints one part of the benchmarks. With --save, it also goes into results.json, by back end."""

import argparse
import json
import os
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import fastmetric as fm
from bench import groups, limits, report, scale, scoreboard, sweep
from fastmetric.engine import backends

RESULTS = Path(__file__).with_name("results.json")
PACKAGES = "numpy", "scipy", "scikit-learn", "faiss-cpu", "numkong", "simsimd"
HEADINGS = {
    "limits": ("kernel", "the CPU's limit", "reached", "share", "all threads over one"),
    "scale": ("problem", "n", "time", "memory", "a tenth of the work", "memory"),
    "groups": ("method", "3 groups", "speed-up", "1,000 groups", "speed-up"),
    "sweep": ("size", "problems", "10th percentile", "median", "90th percentile", "losses"),
}


def show(table: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*table)]
    for first, *rest in table:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


def machine() -> str:
    cpu = re.findall(r"(?:model name|cpu family)\s*: (.*)", Path("/proc/cpuinfo").read_text())[:2]
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in PACKAGES)
    commit = subprocess.check_output(["git", "log", "-1", "--format=%h"], cwd=RESULTS.parent)
    return (
        f"{cpu[-1]} (family {cpu[0]}), {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, {versions}; commit {commit.decode().strip()}"
    )


def measure(options: argparse.Namespace) -> Iterable[Sequence[str]]:
    if options.part == "sweep":
        return [sweep.sweep(size, options.seed, options.k) for size in options.size or sweep.SIZES]
    if options.part == "scale":
        return [*scale.sizes(), ("import, after NumPy", "", scale.import_cost(), "", "", "")]
    return limits.shares() if options.part == "limits" else groups.ratios()


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    add = parser.add_argument
    add("part", nargs="?", default="scoreboard", choices=["scoreboard", *HEADINGS])
    add("-k", default="", help="only these rows: as for pytest, or for the sweep a regex")
    add("--backend", default="", help="the scoreboard also holds peers to its instructions")
    add("--threads", type=int, help="of the scoreboard")
    add("--size", action="append", choices=sweep.SIZES, help="of the sweep")
    add("--seed", type=int, default=0, help="of the sweep")
    add("--save", action="store_true")
    options = parser.parse_args()
    if options.save and (options.k or options.size):
        parser.error("--save keeps whole parts only")
    found: Any
    if options.part == "scoreboard":
        found = scoreboard.run(options.k, options.backend, options.threads)
        show(list(report.scoreboard(found)))
    else:
        if options.backend:
            backends.use(options.backend)
            os.environ["FASTMETRIC_BACKEND"] = options.backend  # for the processes of `scale`
        show(found := [HEADINGS[options.part], *measure(options)])
    if options.save:
        saved = json.loads(RESULTS.read_text("utf-8")) if RESULTS.exists() else {}
        name = " ".join(map(str, filter(None, [options.part, options.threads])))
        run = saved.setdefault(options.backend or fm.backend(), {})
        run[name], run.setdefault("machines", {})[name] = found, machine()
        RESULTS.write_text(json.dumps(saved, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
