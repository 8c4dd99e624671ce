"""report.html: one self-contained page."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ubp_dagster.blocks.registry import BLOCKS
from ubp_dagster.evaluation.names import SPEND
from ubp_dagster.reading.summary import Reading
from ubp_dagster.report import charts, tables
from ubp_dagster.store import Result

# Each completes "Of two customers, one who ... and one who doesn't".
CASES = {
    "churn": "stops buying",
    "conversion": "buys nothing",
    "propensity_category": "buys from a given popular category",
    "propensity_sku": "buys a given popular item",
    "propensity_new_sku": "buys a given new item",
    "propensity_price": "buys at a given price level",
}


def render_report(
    reading: Reading, manifest: Mapping[str, Any], scores: Mapping[str, Any], segments: Result,
    timings: Mapping[str, Mapping[str, float]],
) -> str:  # fmt: skip
    systems = scores.get("systems", {})
    ranked = [task for task in systems.get("profile", {}) if task != SPEND]
    cutoffs = {"profile": manifest["cutoff"]} | (
        {"backtest": scores["cutoff"]} if ranked and scores["cutoff"] != manifest["cutoff"] else {}
    )
    points = np.load(segments.folder / "map.npy")
    pictures = {
        "activity": charts.activity(reading, {name: date.fromisoformat(day) for name, day in cutoffs.items()}),
        "map": charts.customer_map(points[:, :2], points[:, 2].astype(int)),
        "scores": ranked and charts.scores(systems, ranked),
        "lift": ranked and charts.lift(systems, [task for task in ranked if task != "mean"]),
        "blocks": scores.get("blocks") and charts.block_gains(scores["blocks"]),
    }
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    pages.filters.update(short=tables.short, interval=tables.interval, thousands="{:,}".format, percent="{:.0%}".format)
    return pages.get_template("report.html").render(
        name=Path(manifest["config"]["source"]["data"]).name, reading=reading, manifest=manifest, scores=scores,
        systems=systems, segments=segments.facts, timings=timings, pictures=pictures, cases=CASES, blocks=BLOCKS,
        labels=charts.SYSTEMS, colours=charts.COLOURS, simulated=tables.SIMULATED,
    )  # fmt: skip
