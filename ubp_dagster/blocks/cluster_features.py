"""Table 8 of the first paper, with the ten-cluster features of its appendix A.2."""

import pyarrow as pa

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.tables import features, purchase_price_quantiles, side_by_side
from ubp_dagster.models.factorization import kmeans, nearest
from ubp_dagster.state import State

DECAYS = (28, 50, 100)
CLUSTERED_NAMES = 20_000


def fit(fitting: Fitting) -> State:
    history = fitting.history
    vectors = history.catalog.text.vectors(_labels(history.with_others().only("product_buy"), CLUSTERED_NAMES))
    return {
        "segment_edges": purchase_price_quantiles(history, [seventh / 7 for seventh in range(1, 7)]),
        "centres": {f"c{count}": kmeans(vectors, count, fitting.runtime.seed, starts=3) for count in (5, 10)},
    }


def embedder(state: State, device: str) -> Embed:
    edges = [float(edge) for edge in state["segment_edges"]]
    decays = {f"{days}d": f"{days}-day decay" for days in DECAYS}

    def embed(history: History) -> Embedded:
        labels = _labels(history)
        vectors = history.catalog.text.vectors(labels)
        clusters = {
            name: nearest(vectors, centres) if len(centres) else pa.nulls(len(labels), pa.int64())
            for name, centres in state["centres"].items()
        }
        tables = {"clusters": pa.table({"label": labels, **clusters}), "targets": history.catalog.target_table}
        return side_by_side(
            features(history, "features/cluster_decayed.sql", decays, tables, decays=DECAYS, segment_edges=edges),
            features(history, "features/cluster_total.sql", None, tables, segment_edges=edges),
        )

    return embed


def _labels(history: History, most: int | None = None) -> pa.Array:
    return history.select("features/purchased_labels.sql", most=most)["label"].combine_chunks()
