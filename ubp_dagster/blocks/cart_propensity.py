"""Cart additions per target category and target item (feature 02 of the second paper)."""

from ubp_dagster.blocks.contract import Embed, Fitting, LeftOut
from ubp_dagster.blocks.tables import Count, counts
from ubp_dagster.state import State


def fit(fitting: Fitting) -> State:
    counted = [
        Count(f"cart_{name}_{place}", f"Cart additions of {column} {value}", "add_to_cart", column, value)
        for name, column in (("category", "category"), ("sku", "item"))
        for place, value in enumerate(fitting.history.catalog.targets[name]["ids"])
    ]
    if not counted:
        raise LeftOut("there are no target items or categories")
    return {"counts": counted}


def embedder(state: State, device: str) -> Embed:
    return lambda history: counts(history, state["counts"])
