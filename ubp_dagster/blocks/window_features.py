"""Table 7 of the first paper: 41 features over five windows."""

from ubp_dagster.blocks.contract import Embed, Fitting
from ubp_dagster.blocks.tables import EVER, features, purchase_price_quantiles
from ubp_dagster.state import State

DAYS = (7, 14, 28, 60)
WINDOWS = {f"{days}d": f"last {days} days" for days in DAYS} | {"all": "whole history"}


def fit(fitting: Fitting) -> State:
    low, high = purchase_price_quantiles(fitting.history, [0.2, 0.8]) or (0, 99)
    return {"low": low, "high": high}


def embedder(state: State, device: str) -> Embed:
    low, high = float(state["low"]), float(state["high"])
    return lambda history: features(history, "features/window.sql", WINDOWS, windows=[*DAYS, EVER], low=low, high=high)
