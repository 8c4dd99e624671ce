"""The report's charts. No text from the data enters them."""

import base64
import io
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import matplotlib
import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ubp_dagster.evaluation.metrics import LIFT_SHARES
from ubp_dagster.reading.summary import Reading
from ubp_dagster.report.tables import short

COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#9333ea", "#dc2626", "#0891b2", "#ca8a04", "#db2777", "#4d7c0f", "#64748b")
SYSTEMS = {
    "profile": ("Profile", COLOURS[0]),
    "rfm": ("RFM", COLOURS[1]),
    "challenge_baseline": ("Organizers' baseline", "#94a3b8"),
}
_STYLE = matplotlib.rc_context({
    "font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": "#94a3b8",
    "legend.frameon": False, "figure.constrained_layout.use": True, "svg.hashsalt": "ubp",
})  # fmt: skip


@_STYLE
def activity(reading: Reading, cutoffs: Mapping[str, date]) -> str:
    figure = Figure((9, 2.8))
    axes: Any = figure.subplots()  # its types don't know that it takes dates
    days = np.arange(np.datetime64(reading.first_day), np.datetime64(reading.last_day) + 1)
    kinds = [kind for kind, count in reading.counts.items() if count]
    counts = [
        [reading.days[day].counts.get(kind, 0) if day in reading.days else 0 for day in days.tolist()] for kind in kinds
    ]
    axes.stackplot(days, counts, labels=kinds, colors=COLOURS, step="post", alpha=0.85)
    for label, day in cutoffs.items():
        axes.axvline(np.datetime64(day), color="#0f172a", linestyle="--", linewidth=1)
        axes.annotate(
            f"{label} ", (np.datetime64(day), 1), xycoords=("data", "axes fraction"), ha="right", va="top", rotation=90
        )
    axes.xaxis.set(major_locator=(ticks := AutoDateLocator()), major_formatter=ConciseDateFormatter(ticks))
    axes.set_ylabel("Events per day")
    figure.legend(loc="outside upper left", ncols=6)
    return _uri(figure)


@_STYLE
def scores(systems: Mapping[str, Mapping[str, Any]], tasks: Sequence[str]) -> str:
    figure = Figure((9, 0.9 + 0.48 * len(tasks)))
    axes = figure.subplots()
    for index, (name, estimates) in enumerate(systems.items()):
        _intervals(axes, [estimates[task] for task in tasks], 0.22 * (index - 1), *SYSTEMS[name])
    axes.set(yticks=range(len(tasks)), yticklabels=map(short, tasks), xlabel="AUROC (0.5 is guessing, 1 is perfect)")
    axes.invert_yaxis()
    figure.legend(loc="outside upper left", ncols=3)
    return _uri(figure)


@_STYLE
def block_gains(losses: Mapping[str, Mapping[str, float]]) -> str:
    figure = Figure((9, 0.7 + 0.3 * len(losses)))
    axes = figure.subplots()
    _intervals(axes, list(losses.values()), 0, "", COLOURS[0])
    axes.axvline(0, color="#94a3b8", linewidth=1)
    axes.set(
        yticks=range(len(losses)),
        yticklabels=list(losses),
        xlabel="Mean AUROC lost without the block",
        ylim=(len(losses) - 0.5, -0.5),
    )
    return _uri(figure)


@_STYLE
def lift(systems: Mapping[str, Mapping[str, Any]], tasks: Sequence[str]) -> str:
    rows = -(-len(tasks) // 3)
    figure = Figure((9, 0.5 + 2.3 * rows))
    for place, task in enumerate(tasks):
        axes = figure.add_subplot(rows, 3, place + 1, title=short(task))
        axes.plot([0, 1], [0, 1], ":", color="#94a3b8")
        for name, estimates in reversed(list(systems.items())):
            axes.plot(
                LIFT_SHARES, estimates[task]["lift"], color=SYSTEMS[name][1], label=None if place else SYSTEMS[name][0]
            )
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.supxlabel("Customers contacted, likeliest first", fontsize=9)
    figure.supylabel("Cases reached", fontsize=9)
    figure.legend(loc="outside upper left", ncols=3, reverse=True)
    return _uri(figure)


@_STYLE
def customer_map(points: np.ndarray, segment: np.ndarray) -> str:
    figure = Figure((9, 4.6))
    axes = figure.subplots()
    axes.scatter(
        points[:, 0], points[:, 1], s=7, c=np.take(COLOURS, segment - 1, mode="wrap"), alpha=0.55, linewidths=0
    )
    for number in np.unique(segment):
        box = {"boxstyle": "circle", "facecolor": "white", "edgecolor": COLOURS[(number - 1) % len(COLOURS)]}
        axes.annotate(
            str(number),
            tuple(np.median(points[segment == number], axis=0)),
            ha="center",
            va="center",
            weight="bold",
            bbox=box,
        )
    axes.set_axis_off()
    return _uri(figure, "png")


@_STYLE
def loss_curve(curve: Sequence[Sequence[float]]) -> str:
    figure = Figure((5, 2.2))
    figure.add_subplot(xlabel="Step", ylabel="Loss").plot(*np.transpose(curve), color=COLOURS[0])
    return _uri(figure, "png")


def _intervals(axes: Any, estimates: Sequence[Mapping[str, float]], shift: float, label: str, colour: str) -> None:
    places = np.arange(len(estimates)) + shift
    value, low, high = ([estimate[key] for estimate in estimates] for key in ("value", "low", "high"))
    axes.hlines(places, low, high, colour)
    axes.plot(value, places, "o", color=colour, label=label, markersize=5)
    axes.grid(axis="x", color="#e2e8f0")
    axes.set_axisbelow(True)


def _uri(figure: Figure, form: str = "svg") -> str:
    figure.savefig(image := io.BytesIO(), format=form, dpi=130, metadata={"Date": None} if form == "svg" else None)
    return f"data:image/{'svg+xml' if form == 'svg' else form};base64,{base64.b64encode(image.getvalue()).decode()}"
