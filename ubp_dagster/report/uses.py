"""Predictions, explanations, segments and plans as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ubp_dagster.evaluation.names import OWN
from ubp_dagster.report.tables import SIMULATED, interval, table

if TYPE_CHECKING:
    from ubp_dagster.api import Explanation, Predictions, Segments
    from ubp_dagster.api.planning import Planned

SHOWN_ROWS = 10


def rows_text(rows: pa.Table, most: int = SHOWN_ROWS) -> str:
    return table(
        [[_cell(value) for value in row.values()] for row in rows.slice(0, most).to_pylist()], rows.column_names
    )


def predictions_text(predictions: "Predictions") -> str:
    quality, ranked = predictions.quality, "rank" in predictions.table.column_names
    if predictions.task == OWN:
        heading = f"Your label, as of {predictions.cutoff}"
        lines = [f"Cross-validated on {quality['clients']:,} labels:"]
    else:
        heading = f"{predictions.task} in the {predictions.horizon} days from {predictions.cutoff}"
        lines = [f"Backtest on the {predictions.horizon} days before, {quality['clients']:,} clients:"]
    lines += [
        f"  {words} {interval(quality[key])}"
        for key, words in (("auroc", "AUROC"), ("spearman", "rank correlation"))
        if key in quality
    ]
    if "calibration_error" in quality:
        lines.append(f"  calibration error {quality['calibration_error']:.4f}")
    if "observed_mean" in quality:
        means = f"predicted {_cell(quality['predicted_mean'])}, observed {_cell(quality['observed_mean'])}"
        lines.append(f"  {'first choice bought' if ranked else 'mean'}: {means}")
    else:
        lines.append("  too few outcomes to judge by")
    if lacking := quality.get("without_history"):
        lines.append(f"{lacking:,} labels aren't used: their clients have no event before the label's date.")
    return "\n".join([heading, "", rows_text(predictions.table), "", *lines, *[SIMULATED] * predictions.simulated])


def explanation_text(explanation: "Explanation") -> str:
    effects, about = explanation.table, " ".join(filter(None, [explanation.task, explanation.target]))
    totals = effects["feature"].is_null()
    return "\n\n".join([
        f"Client {explanation.client}, {about}: {_cell(explanation.prediction)}",
        rows_text(effects.filter(totals).select(["block", "effect"]), len(effects)),
        rows_text(effects.filter(effects["feature"].is_valid())),
        "A positive effect raises the prediction, against a typical client's.",
    ])  # fmt: skip


def segments_text(segments: "Segments") -> str:
    return "\n\n".join(
        "\n  ".join([
            f"Segment {it['segment']}: {it['clients']:,} clients ({it['clients'] / len(segments.members):.0%})",
            *it["traits"],
            *[f"Top categories: {', '.join(it['top_categories'])}"] * bool(it["top_categories"]),
        ])
        for it in segments.described.to_pylist()
    )  # fmt: skip


def plan_text(plan: Sequence["Planned"]) -> str:
    if not plan:
        return "Nothing is stale."
    minutes = sum(it.seconds for it in plan) / 60
    rough = f"{minutes / 60:,.0f} hours" if minutes > 120 else f"{max(minutes, 1):.0f} min"
    rows = [[it.cutoff, it.asset, it.size] for it in plan]
    return f"{table(rows, ['cutoff', 'stale asset', 'size'])}\n\n{len(plan)} assets, roughly {rough}."


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)
