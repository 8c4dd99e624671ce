"""Scores and blocks as text."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from tabulate import tabulate

from ubp_dagster.evaluation.names import PROPENSITY, SPEND

SIMULATED = "The data is simulated: these scores say nothing about real customers."


def short(task: str) -> str:
    return task.removeprefix(PROPENSITY)


def interval(estimate: Mapping[str, float], sign: str = "") -> str:
    return "{:{s}.4f} ({:{s}.4f} to {:{s}.4f})".format(estimate["value"], estimate["low"], estimate["high"], s=sign)


def table(rows: list[list[Any]], headers: list[str], style: str = "simple") -> str:
    return tabulate(rows, headers, style, disable_numparse=True)


def scores_text(scores: Mapping[str, Any]) -> str:
    if "unscored" in scores:
        return f"No scores: {scores['unscored']}."
    (first, own), *others = scores["systems"].items()
    official = scores["probe"] == "challenge"
    headers = [
        "task",
        first,
        *["score"] * official,
        *(name for name, _ in others),
        *(f"gain over {name}" for name, _ in others[:1]),
    ]
    rows = [
        [
            short(task) + "*" * (task == SPEND),
            interval(estimate),
            *[f"{estimate['score']:.4f}" if "score" in estimate else ""] * official,
        ]
        + [f"{other[task]['value']:.4f}" for _, other in others]
        + [interval(scores["gains"][name][task], "+") for name, _ in others[:1]]
        for task, estimate in own.items()
    ]
    lines = [
        f"AUROC at cutoff {scores['cutoff']}, {scores['clients']:,} clients, {scores['probe']} probe, 95% intervals"
    ]
    lines += ["", table(rows, headers), ""] * bool(rows)
    lines += ["* Spearman's correlation, and not in the mean."] * (SPEND in own)
    lines += [f"{short(task)}: {estimate['note']}." for task, estimate in own.items() if "note" in estimate]
    lines += [f"{short(task)} is skipped: {reason}." for task, reason in scores["skipped"].items()]
    return "\n".join(lines + [SIMULATED] * scores["simulated"]).rstrip()


def scores_json(scores: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Task -> the first system's figures, each called by its name."""
    first = next(iter(scores["systems"].values()))
    return {
        task: {"spearman" if task == SPEND else "auroc": estimate["value"], "score": estimate["value"]}
        | {key: value for key, value in estimate.items() if key not in ("value", "lift")}
        | ({"gains": {name: gains[task] for name, gains in scores["gains"].items()}} if scores["gains"] else {})
        for task, estimate in first.items()
        if task != "mean"
    }


def blocks_text(manifest: Mapping[str, Any]) -> str:
    rows = [
        [block["name"], block["stop"] - block["start"], f"{block['weight']:.2g}", block["note"]]
        for block in manifest["blocks"]
    ]
    rows += [[name, 0, "", f"left out: {reason}"] for name, reason in manifest["left_out"].items()]
    return table(rows, ["block", "columns", "weight", ""])


def backfill_text(cutoffs: Mapping[date, Mapping[str, Any]]) -> str:
    systems = {day: scores.get("systems", {"profile": {}}) for day, scores in cutoffs.items()}
    tasks = sorted(
        {task: None for found in systems.values() for task in found["profile"]}, key=lambda task: task == "mean"
    )
    rows = [
        [day, *(f"{system[task]['value']:.4f}" if task in system else "" for system, task in
                [*((found["profile"], task) for task in tasks), (found.get("rfm", {}), "mean")])]
        for day, found in systems.items()
    ]  # fmt: skip
    lines = [table(rows, ["cutoff", *map(short, tasks), "rfm's mean"]), ""]
    lines += [
        f"{day} is built, with no scores: {scores['unscored']}."
        for day, scores in cutoffs.items()
        if "unscored" in scores
    ]
    return "\n".join(lines + [SIMULATED] * any(scores["simulated"] for scores in cutoffs.values())).rstrip()


def ablation_text(study: Mapping[str, Any]) -> str:
    first = next(iter(study["variants"]))
    tasks = [task for task in study["variants"][first] if task not in ("mean", "change", SPEND)]
    rows = [
        [
            name,
            *(f"{found[task]['value']:.4f}" for task in tasks),
            interval(found["mean"]),
            interval(found["change"], "+") * (name != first),
        ]
        for name, found in study["variants"].items()
    ]
    lines = [
        study["title"],
        f"AUROC over {study['seeds']} seed(s) at {', '.join(study['cutoffs'])}; 95% intervals over clients",
        "",
    ]
    lines += [table(rows, ["variant", *map(short, tasks), "mean", "against the first"], "github"), ""]
    lines += [f"{name} is skipped: {reason}." for name, reason in study["skipped"].items()]
    return "\n".join(lines + [SIMULATED] * study["simulated"]).rstrip()
