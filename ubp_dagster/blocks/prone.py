"""ProNE on session co-occurrence, summed over nine windows (feature 07 of the second paper)."""

import numpy as np

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting, LeftOut
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.sequences import sequences_of
from ubp_dagster.models import prone
from ubp_dagster.models.settings import ProneSettings
from ubp_dagster.state import State

KINDS = ("product_buy", "add_to_cart", "page_visit")
WINDOW_EDGES = (7, 14, 28, 56)  # days


def fit(fitting: Fitting) -> State:
    settings, sequences = (
        fitting.settings(ProneSettings()),
        sequences_of(fitting.training_history(4_000_000).only(*KINDS)),
    )
    things = sequences.things()
    nodes = sequences.commonest(things, settings.vocabulary)
    graph = prone.co_occurrence(prone.sessions(sequences), things, nodes)
    if not graph.nnz:
        raise LeftOut("no session has three events and two different items or pages")
    return {"nodes": nodes, "vectors": prone.node_vectors(graph, settings, fitting.runtime.seed)}


def embedder(state: State, device: str) -> Embed:
    def embed(history: History) -> Embedded:
        sequences = sequences_of(history.only(*KINDS))
        window, things = np.digitize(sequences.age_days, WINDOW_EDGES), sequences.things()
        sums = [sequences.counts(things, state["nodes"], window == index) @ state["vectors"] for index in range(5)]
        return Embedded(np.hstack([*sums, *np.cumsum(sums, axis=0)[1:]]))

    return embed
