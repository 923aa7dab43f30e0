"""Timings as tables of text. A run maps each workload to the facts of each contender."""

from collections.abc import Iterator
from typing import Any

OURS = "fastmetric"
NARROW, WIDE = "avx2", "avx512vnni"
"""The back ends whose runs are published."""
HEADLINES = (
    "euclidean 3840² x 128",
    "cityblock 3840² x 128",
    "euclidean float32 3840² x 768",
    "hamming_count 3840² x 1024 bits",
    "knn float32 1920 x 38400 x 128",
    "silhouette 10000 x 32, 20 groups",
)
type Row = dict[str, dict[str, float]]
type Line = tuple[str, ...]


def duration(ms: float) -> str:
    return f"{ms * 1e3:.3g} µs" if ms < 0.1 else f"{ms:.3g} ms" if ms < 999 else f"{ms / 1e3:.3g} s"


def _error(facts: dict[str, float]) -> str:
    return "" if "error" not in facts else f"{facts['error']:.0e}" if facts["error"] else "0"


def ratio(row: Row, peer: str) -> float:
    return row[peer]["ms"] / row[OURS]["ms"]


def _times(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}x"


def fastest_peer(row: Row) -> str:
    return min(row.keys() - {OURS, "X @ Y.T"}, key=lambda peer: row[peer]["ms"])


def _lines(name: str, row: Row) -> Iterator[Line]:
    """One for each peer."""
    ours = row[OURS]
    first = name, duration(ours["ms"]), _error(ours), f"{max(ours['memory'], 0) / 1e6:.0f} MB"
    for peer, facts in row.items():
        if peer != OURS:
            speed, target = ratio(row, peer), facts.get("target", 0)
            aim = f"{target:.3g}x{' missed' * (speed < target)}" if target else ""
            yield *first, peer, duration(facts["ms"]), _error(facts), _times(speed), aim
            first = "", "", "", ""
    if first[0]:
        yield *first, *[""] * 5


def scoreboard(run: dict[str, Row]) -> Iterator[Line]:
    yield "workload", "time", "error", "memory", "peer", "time", "error", "speed-up", "target"
    for name, row in run.items():
        yield from _lines(name, row)


def published(results: dict[str, Any]) -> Iterator[Line]:
    """The scoreboard on AVX2, with the speed-ups on one thread and on AVX-512 beside it."""
    yield *next(scoreboard({})), "one thread", "AVX-512"
    for name, row in results[NARROW]["scoreboard"].items():
        others = results[NARROW]["scoreboard 1"][name], results[WIDE]["scoreboard"][name]
        for line in _lines(name, row):
            yield *line, *(_times(ratio(other, line[4])) for other in others)


def headlines(results: dict[str, Any]) -> Iterator[Line]:
    yield "workload", "fastmetric", "fastest peer", "speed-up", "on AVX-512"
    for name in HEADLINES:
        row, wide = (results[backend]["scoreboard"][name] for backend in (NARROW, WIDE))
        theirs = f"{(peer := fastest_peer(row))}, {duration(row[peer]['ms'])}"
        gains = (_times(ratio(run, fastest_peer(run))) for run in (row, wide))
        yield name, duration(row[OURS]["ms"]), theirs, *gains
