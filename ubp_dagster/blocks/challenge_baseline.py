"""The organizers' baseline: counts of the ten commonest values over 1, 7 and 30 days, and the mean query."""

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.tables import Count, counts, side_by_side, top_values
from ubp_dagster.blocks.texts import mean_weights
from ubp_dagster.state import State

TOP, DAYS = 10, (1, 7, 30)
COLUMNS = dict.fromkeys(("product_buy", "add_to_cart", "remove_from_cart"), ("item", "category", "price")) | {
    "page_visit": ("url",)
}


def fit(fitting: Fitting) -> State:
    present, counted = fitting.history.past.counts, []
    for kind in (kind for kind in COLUMNS if kind in present):
        events = fitting.history.only(kind)
        tops = {column: top_values(events, kind, column, TOP) for column in COLUMNS[kind]}
        counted.append(Count(f"{kind}_count", f"{kind} events", kind))
        counted += [
            Count(
                f"{kind}_{column}_{place}_{days}d",
                f"{kind} events with {column} {value}, last {days} days",
                kind,
                column,
                value,
                days,
            )
            for days in DAYS
            for column, values in tops.items()
            for place, value in enumerate(values)
        ]
    return {"counts": counted, "queries": "search_query" in present}


def embedder(state: State, device: str) -> Embed:
    def embed(history: History) -> Embedded:
        parts = [counts(history, state["counts"])]
        if state["queries"]:
            (_, searches), codes = mean_weights(history, "search_query")
            names = {f"query_code_{place}": f"Mean of the queries' code {place}" for place in range(codes.shape[1])}
            parts.append(Embedded(searches @ codes.astype("float32"), names))
        return side_by_side(*parts)

    return embed
