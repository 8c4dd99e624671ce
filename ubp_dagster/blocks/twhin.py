"""TwHIN (section 2.2 of the first paper)."""

from dataclasses import asdict

import torch

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting, LeftOut
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.sequences import sequences_of
from ubp_dagster.models import twhin
from ubp_dagster.models.encoder import Content
from ubp_dagster.models.settings import SequenceSettings, TwhinSettings
from ubp_dagster.models.training import restore, weights
from ubp_dagster.state import State

EDGE_KINDS = ("product_buy", "add_to_cart")


def fit(fitting: Fitting) -> State:
    settings, encoder = fitting.settings(TwhinSettings()), fitting.states["sequence"]
    sequences = sequences_of(fitting.history.with_others(settings.other_clients).only(*EDGE_KINDS))
    graph = twhin.graph_of(sequences, settings)
    if not graph.num_edges:
        raise LeftOut("the history has no edges of the chosen types")
    if settings.item_encoder and "weights" not in encoder:
        raise LeftOut("its item encoder comes from `sequence`, which was left out")
    settings = fitting.settings(TwhinSettings(), graph.num_edges)
    state = {
        "settings": asdict(settings),
        "encoder": encoder["settings"] if settings.item_encoder else None,
        "item_rows": min(settings.item_rows, int(sequences.products.rank.max()) + 1),
    }
    torch.manual_seed(fitting.runtime.seed)
    targets = _targets(state)
    if settings.item_encoder:
        content = {
            name.removeprefix("content."): array
            for name, array in encoder["weights"].items()
            if name.startswith("content.")
        }
        restore(targets.items, content)
    negatives = twhin.fit(graph, sequences.products, targets, settings, fitting.runtime)
    return state | {"weights": weights(targets), "negatives": negatives, "batch": min(settings.batch, graph.num_edges)}


def embedder(state: State, device: str) -> Embed:
    settings, targets = TwhinSettings(**state["settings"]), _targets(state)
    restore(targets, state["weights"], device)

    def embed(history: History) -> Embedded:
        sequences = sequences_of(history.only(*EDGE_KINDS))
        graph = twhin.graph_of(sequences, settings)
        return Embedded(twhin.embed(graph, sequences.products, targets, state["negatives"], state["batch"]))

    return embed


def _targets(state: State) -> twhin.Targets:
    if state["encoder"]:
        encoder = SequenceSettings(**state["encoder"])
        return twhin.Targets(Content(encoder), encoder.embedding)
    width = state["settings"]["width"]
    return twhin.Targets(twhin.ItemTable(state["item_rows"], width), width)
