"""Counts for the most popular pages and queries (feature 04 of the second paper)."""

from ubp_dagster.blocks.contract import Embed, Fitting, LeftOut
from ubp_dagster.blocks.tables import Count, counts, top_values
from ubp_dagster.state import State

TOP = 50


def fit(fitting: Fitting) -> State:
    history = fitting.history.only("page_visit", "search_query")
    counted = [
        Count(f"top_{column}_{place}", f"{words} {value}", kind, column, value)
        for kind, column, words in (("page_visit", "url", "Visits to"), ("search_query", "query", "Searches for"))
        for place, value in enumerate(top_values(history, kind, column, TOP, by_clients=column == "url"))
    ]
    if not counted:
        raise LeftOut("no visit has a URL and no search has a query")
    return {"counts": counted}


def embedder(state: State, device: str) -> Embed:
    return lambda history: counts(history, state["counts"])
