"""Draws the manual's pictures."""

import json
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine

import fastmetric as fm
from bench import report
from fastmetric.plot import heatmap
from scripts.tables import RESULTS, ROOT

BLUE, ORANGE = "#2166ac", "#d6604d"


def _grid(across: tuple[float, float], up: tuple[float, float]) -> tuple[Any, Any, Any]:
    x, y = np.meshgrid(np.linspace(*across, 401), np.linspace(*up, 401))
    return x, y, np.column_stack([x.ravel(), y.ravel()])


def unit_balls() -> Any:
    cov = [[1.5, 0.9], [0.9, 0.8]]
    metrics = {
        "minkowski, p=0.5": fm.Metric("minkowski", p=0.5),
        **{name: fm.Metric(name) for name in ("cityblock", "euclidean", "octagonal", "chebyshev")},
        "seuclidean": fm.Metric("seuclidean", V=np.diagonal(cov)),
        **{name: fm.Metric(name, cov=cov) for name in ("mahalanobis", "euclid_mahalanobis")},
    }
    x, y, points = _grid((-1.8, 1.8), (-1.8, 1.8))
    figure, axes = plt.subplots(2, 4, figsize=(9, 4.8), sharex=True, sharey=True)
    for ax, (title, metric) in zip(axes.flat, metrics.items()):
        distances = fm.cdist(points, [[0, 0]], metric).reshape(x.shape)
        ax.contourf(x, y, distances, [0, 1], colors=BLUE, alpha=0.6)
        ax.set(title=title, aspect=1, xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        ax.grid(alpha=0.4)
    return figure


def decision_regions() -> Any:
    rows = np.array([[2, 12], [4, 10], [3, 8], [5, 7], [3, 9], [4, 5]])
    rules = {
        "nearest": None, "k_nearest_sum": 2, "vote": 3, "farthest": None, "k_farthest_sum": 2,
        "average": None, "centroid": None, "medoid": None, "mahalanobis": None,
        "euclid_mahalanobis": None,
    }  # fmt: skip
    x, y, points = _grid((0.5, 6.5), (4, 13))
    figure, axes = plt.subplots(2, 5, figsize=(10, 6.4), sharex=True, sharey=True)
    for ax, (method, k) in zip(axes.flat, rules.items()):
        found = fm.classify(points, rows, [0, 0, 0, 1, 1, 1], method, k=k).reshape(x.shape)
        ax.contourf(x, y, found, [-1, 0.5, 2], colors=[ORANGE, BLUE], alpha=0.25)
        ax.plot(*rows[:3].T, "o", color=ORANGE, label="patients")
        ax.plot(*rows[3:].T, "s", color=BLUE, label="controls")
        ax.plot(3.5, 9, "k*", markersize=9, label="subject")
        ax.set(title=f"{method}, k={k}" if k else method, aspect=1)
    axes[0, 0].legend(loc="upper right")
    figure.supxlabel("hippocampus volume")
    figure.supylabel("ventricle volume")
    return figure


def wine_heatmap() -> Any:
    rows, cultivar = load_wine(return_X_y=True)
    return heatmap(fm.pdist(rows, "seuclidean"), groups=cultivar).figure


def speed_ups() -> Any:
    """Against the fastest other library, on every workload that has one."""
    results = json.loads(RESULTS.read_text("utf-8"))
    runs = {backend: run["scoreboard"] for backend, run in results.items()}
    peers = {name: report.fastest_peer(row) for name, row in runs[report.NARROW].items()}
    names = [name for name in peers if peers[name] not in ("two operands", "NumPy reference")]
    figure, ax = plt.subplots(figsize=(8, 8))
    for run, style in (
        (report.NARROW, {"color": BLUE, "label": "AVX2"}),
        (report.WIDE, {"color": ORANGE, "label": "AVX-512", "fillstyle": "none"}),
    ):
        rows = [runs[run][name] for name in names]
        ratios = [report.ratio(row, report.fastest_peer(row)) for row in rows]
        ax.plot(ratios, names, "o", **style)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", xlabel="speed-up over the fastest peer", ylim=(len(names), -1))
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.grid(alpha=0.3)
    ax.legend()
    return figure


if __name__ == "__main__":
    plt.rcParams.update({"figure.constrained_layout.use": True, "font.size": 9})
    for name, draw in {
        "unit-balls": unit_balls,
        "decision-regions": decision_regions,
        "heatmap": wine_heatmap,
        "speed-ups": speed_ups,
    }.items():
        draw().savefig(ROOT / f"docs/pictures/{name}.png", dpi=100)
