"""Rewrites the manual's generated parts: what stands between ``<!-- name -->`` and its end."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import fastmetric as fm
from bench import report
from fastmetric.metrics.registry import REQUIRED, Definition

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "bench/results.json"


def markdown(headings: Sequence[str], *rows: Sequence[str]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _metric(definition: Definition) -> tuple[str, ...]:
    low, high = (f"{end:.3g}".replace("inf", "∞") for end in definition.range)
    parameters = (
        f"**{name}**" if value is REQUIRED else name
        for name, value in definition.parameters.items()
    )
    return (
        _names([definition.name]),
        definition.summary,
        ", ".join(parameters),
        f"{low} to {'p' if definition.counts else high}",
        {True: "✓", False: ""}.get(definition.triangle_inequality, "?"),
        _names(definition.aliases),
    )


def _machines(title: str, run: dict[str, Any]) -> Iterator[str]:
    """A line for the run; or one for each group of its parts, if they were saved apart."""
    labels = run["machines"]
    for machine in dict.fromkeys(labels.values()):
        names = [name for name in labels if labels[name] == machine]
        yield f"- {', '.join([title, *names] if len(names) < len(labels) else [title])}: {machine}."


def parts() -> Iterator[tuple[str, str]]:
    headings = "name", "formula", "parameters", "range", "△", "aliases"
    for kind in {definition.kind for definition in fm.list_metrics()}:
        yield kind, markdown(headings, *(_metric(d) for d in fm.list_metrics() if d.kind == kind))
    results = json.loads(RESULTS.read_text("utf-8"))
    narrow, wide = results[report.NARROW], results[report.WIDE]
    yield "machines", "\n".join([*_machines("AVX2", narrow), *_machines("AVX-512", wide)])
    yield "scoreboard", markdown(*report.published(results))
    yield "headlines", markdown(*report.headlines(results))
    yield "limits_avx512", markdown(*wide["limits"])
    for name in "limits", "scale", "groups", "sweep":
        yield name, markdown(*narrow[name])


def pages() -> Iterator[tuple[Path, str]]:
    """Each page, and the text that it should have."""
    texts = dict(parts())
    for path in ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")):
        yield (
            path,
            re.sub(
                r"(?s)<!-- (\w+) -->.*?<!-- end -->",
                lambda found: f"<!-- {found[1]} -->\n\n{texts[found[1]]}\n\n<!-- end -->",
                path.read_text("utf-8"),
            ),
        )


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
