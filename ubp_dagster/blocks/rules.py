"""56 rules on the themes of the second paper's feature 05."""

from ubp_dagster.blocks.contract import Embed, Fitting
from ubp_dagster.blocks.tables import features
from ubp_dagster.state import State


def fit(fitting: Fitting) -> State:
    return {}


def embedder(state: State, device: str) -> Embed:
    return lambda history: features(history, "features/rules.sql")
