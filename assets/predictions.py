"""Predictions for the horizon after the cutoff, and for the user's own labels."""

from datetime import date
from pathlib import Path

from ubp_dagster.assets import blocks
from ubp_dagster.assets.profile import fitted
from ubp_dagster.assets.source import described_history, events
from ubp_dagster.assets.step import PREFIXES, Step
from ubp_dagster.config import Config

TOP = 10


def predictors(config: Config) -> Step:
    histories = {
        PREFIXES[lag] + role: step for lag in range(3) for role, step in described_history(config, lag).items()
    }
    pairs = {f"{PREFIXES[lag]}pairs": blocks.model(config, "propensity", lag) for lag in (1, 2)}
    return Step(
        "predictors",
        "uses",
        "One calibrated head per task, fitted on the history's last two horizons, with its backtest.",
        "predictors.fit_predictors",
        histories | pairs | _model(config, 2),
        {"horizon": config.horizon},
        torch=True,
    )


def predictions(config: Config, top: int = TOP) -> Step:
    heads = {"predictors": predictors(config), "pairs": blocks.model(config, "propensity")}
    return Step(
        "predictions",
        "uses",
        "One row per client for churn, purchase and spend; one per client and rank for categories and items.",
        "predictions.predict",
        described_history(config) | heads | _model(config, 2),
        {"top": top},
        torch=True,
    )


def own_predictions(config: Config, labels: Path, first: date, until: date) -> Step:
    """Its partition is the `first` label's date, so that its model has seen nothing that the labels describe."""
    return Step(
        "own_predictions",
        "uses",
        "One row per client: the user's own label, as predicted at a later cutoff.",
        "own_task.predict_own_task",
        {"events": events(config)} | _model(config, 0),
        {"labels": str(labels), "until": str(until)},
        sees=(until - first).days,
        torch=True,
    )


def _model(config: Config, lag: int) -> dict[str, Step]:
    return {f"model:{name}": step for name, step in fitted(config, lag).items()}
