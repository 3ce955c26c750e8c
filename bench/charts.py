"""Draws measurements as SVG."""

import math
from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.measure import ACCEL, STOCK, Timing

# For each label on the horizontal axis, each engine's time.
Results = Mapping[str, Mapping[str, Timing]]

COLOURS = {STOCK: "#8c8c8c", ACCEL: "#0072b2"}
OTHER_COLOURS = ["#e69f00", "#009e73", "#cc79a7", "#d55e00"]


def draw_bars(path: Path, title: str, results: Results) -> None:
    axes = _axes(title, results, width=max(7, len(results) / 2))
    engines = _engine_colours(results)
    width = 0.8 / len(engines)
    for number, (engine, colour) in enumerate(engines.items()):
        offset = (number + 0.5) * width - 0.4
        positions = [index + offset for index in range(len(results))]
        heights = _milliseconds(results, engine)
        axes.bar(positions, heights, width, label=engine, color=colour)
        for position, timings in zip(positions, results.values(), strict=True):
            if timings[engine].timed_out:
                height = timings[engine].seconds * 1000
                axes.bar(position, height, width, fill=False, edgecolor=colour)
                axes.text(
                    position,
                    height,
                    "timeout",
                    rotation=90,
                    ha="center",
                    va="top",
                    size=6,
                )
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:,g}")
    _save(axes, path)


def draw_lines(path: Path, title: str, x_label: str, results: Results) -> None:
    axes = _axes(title, results, width=7)
    for engine, colour in _engine_colours(results).items():
        axes.plot(_milliseconds(results, engine), "o-", label=engine, color=colour)
    axes.set_xlabel(x_label)
    axes.set_ylim(bottom=0)
    _save(axes, path)


def _engine_colours(results: Results) -> dict[str, str]:
    others = iter(OTHER_COLOURS)
    engines = next(iter(results.values()))
    return {engine: COLOURS.get(engine) or next(others) for engine in engines}


def _milliseconds(results: Results, engine: str) -> list[float]:
    timings = (row[engine] for row in results.values())
    return [timing.seconds * 1000 if timing.valid else math.nan for timing in timings]


def _axes(title: str, results: Results, width: float) -> Axes:
    axes = Figure(figsize=(width, 4), layout="constrained").subplots()
    axes.set_title(title)
    axes.set_xticks(range(len(results)), list(results))
    axes.set_ylabel("milliseconds (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e0e0e0")
    axes.set_axisbelow(True)
    return axes


def _save(axes: Axes, path: Path) -> None:
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    # Text as text, fixed ids and no date keep a committed chart small and stable.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
