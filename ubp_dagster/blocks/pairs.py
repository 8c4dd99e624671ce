"""A history as the days on which each client met each target."""

import numpy as np
import pyarrow as pa

from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.pages import select_with_pages
from ubp_dagster.models.pairs import FAMILIES, Activity, Targets
from ubp_dagster.models.sequences import PRICE_BUCKETS
from ubp_dagster.models.timelines import Timelines
from ubp_dagster.source import KINDS, REFUND
from ubp_dagster.state import State

PAIR_KINDS = ("product_buy", "add_to_cart", "remove_from_cart", "page_visit")
REMEMBERED_DAYS = 1100


def choose_targets(history: History, items: int, categories: int) -> State:
    """The targets, and the kinds of event that say something about clients and about pairs."""
    listed = history.catalog.target_table
    listed = listed.append_column("position", pa.array(np.arange(len(listed))))
    families = [("category", "category", categories), ("sku", "item", items), ("price", "price", PRICE_BUCKETS)]
    targets = history.only("product_buy").select("pairs/targets.sql", {"listed_targets": listed}, families=families)
    present = history.past.counts
    return {
        "targets": targets.drop_columns(["part", "place"]),
        "kinds": [kind for kind in (*KINDS, REFUND) if kind in present],
        "pair_kinds": [kind for kind in PAIR_KINDS if kind in present],
    }


def target_arrays(targets: pa.Table) -> Targets:
    rows = targets.to_pydict()
    place = {key: index for index, key in enumerate(zip(rows["family"], rows["id"], strict=True))}
    parents = [[place.get((family, value), 0) for value in rows[family]] for family in ("category", "price")]
    return Targets(np.array([FAMILIES.index(family) for family in rows["family"]]), np.array(parents))


def activity_of(history: History, state: State, targets: Targets) -> Activity:
    numbered = (
        state["targets"].select(["family", "id"]).append_column("target", pa.array(np.arange(len(targets.family))))
    )
    days = _columns(history.select("pairs/client_days.sql", kinds=(*KINDS, REFUND), days=REMEMBERED_DAYS))
    met = _columns(
        select_with_pages(
            history,
            state,
            "pairs/pair_days.sql",
            {"pair_targets": numbered},
            kinds=state["pair_kinds"],
            days=REMEMBERED_DAYS,
        )
    )
    starts = np.ones(len(met["client"]), bool)
    starts[1:] = (np.diff(met["client"]) != 0) | (np.diff(met["target"]) != 0)
    pair, pairs = np.cumsum(starts, dtype=np.int32) - 1, int(starts.sum())
    return Activity(
        history.clients,
        targets,
        [
            (
                Timelines(history.clients, days["client"][own], days["age_days"][own]),
                days["events"][own],
                days["amount"][own],
            )
            for own in (days["kind"] == (*KINDS, REFUND).index(kind) for kind in state["kinds"])
        ],
        met["client"][starts],
        met["target"][starts],
        [
            (Timelines(pairs, pair[own], met["age_days"][own]), met["events"][own])
            for own in (met["kind"] == index for index in range(len(state["pair_kinds"])))
        ],
    )


def _columns(table: pa.Table) -> dict[str, np.ndarray]:
    return {name: table[name].to_numpy() for name in table.column_names}
