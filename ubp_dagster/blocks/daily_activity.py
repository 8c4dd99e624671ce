"""Events per day and type (feature 03 of the second paper)."""

from ubp_dagster.blocks.contract import Embed, Fitting
from ubp_dagster.blocks.tables import Count, counts
from ubp_dagster.state import State

DAYS = 140
KINDS = ("add_to_cart", "page_visit", "product_buy", "search_query")


def fit(fitting: Fitting) -> State:
    return {"kinds": [kind for kind in KINDS if kind in fitting.history.past.counts]}


def embedder(state: State, device: str) -> Embed:
    counted = [
        Count(
            f"{kind}_day_{age + 1}",
            f"{kind} events on day {age + 1}, counted back from the cutoff",
            kind,
            "age_days",
            str(age),
        )
        for kind in state["kinds"]
        for age in range(DAYS)
    ]
    return lambda history: counts(history, counted)
