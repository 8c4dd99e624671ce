"""The deep cross network (section 2.4 of the first paper).

It learns the last horizon's purchases from inputs fitted and computed one horizon earlier. It keeps
those early states and embeds with them, since refitted clusters, lists or weights would mean something else.
"""

from dataclasses import asdict

import numpy as np
import torch

from ubp_dagster.blocks import cluster_features, window_features
from ubp_dagster.blocks.catalog import Catalog
from ubp_dagster.blocks.contract import Embed, Embedded, Fitting, LeftOut
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.outcomes import Outcomes, has_bought, positions
from ubp_dagster.blocks.registry import EARLY_FEATURES
from ubp_dagster.blocks.sequence import load_encoder
from ubp_dagster.blocks.sequences import sequences_of
from ubp_dagster.models import dcn
from ubp_dagster.models.encoder import encode
from ubp_dagster.models.settings import DcnSettings
from ubp_dagster.models.training import restore, weights
from ubp_dagster.state import State


def fit(fitting: Fitting) -> State:
    early = fitting.early
    assert early is not None
    if not all(table.shape[1] for table in fitting.tables.values()):
        raise LeftOut(f"it needs purchases from before the last {fitting.horizon} days")
    rows = np.flatnonzero(~np.isnan(fitting.tables["early_sequence"][:, 0]))  # clients with early events
    settings = fitting.settings(DcnSettings(), len(rows))
    features = np.hstack([fitting.tables[name][rows] for name in EARLY_FEATURES])
    edges = dcn.quantile_edges(features, settings.intervals)
    examples = dcn.Examples(
        dcn.interval_ids(features, edges, settings.sub_intervals),
        _views(fitting, early.among(rows), fitting.tables["early_sequence"][rows], settings),
        _labels(fitting, early, rows),
        has_bought(early)[rows],
    )
    targets = early.catalog.targets
    shape = [features.shape[1], examples.views.shape[2], len(targets["sku"]["ids"]), len(targets["category"]["ids"])]
    torch.manual_seed(fitting.runtime.seed)
    model = _model(shape, settings)
    dcn.fit(model, examples, fitting.runtime)
    return {"settings": asdict(settings), "shape": shape, "edges": edges, "weights": weights(model),
            "early_catalog": early.catalog.state(), **fitting.states}  # fmt: skip


def embedder(state: State, device: str) -> Embed:
    settings, catalog = DcnSettings(**state["settings"]), Catalog.load(state["early_catalog"])
    model, encoder = _model(state["shape"], settings), load_encoder(state["early_sequence"], device)
    restore(model, state["weights"], device)
    tables = [
        block.embedder(state[name], device)
        for block, name in zip((window_features, cluster_features), EARLY_FEATURES, strict=True)
    ]

    def embed(history: History) -> Embedded:
        history = history.under(catalog)
        ids = dcn.interval_ids(
            np.hstack([table(history).values for table in tables]), state["edges"], settings.sub_intervals
        )
        return Embedded(dcn.embed(model, ids, np.nan_to_num(encode(encoder, sequences_of(history)))))

    return embed


def _model(shape: list[int], settings: DcnSettings) -> dcn.Dcn:
    features, sequence_width, skus, categories = shape
    return dcn.Dcn(features, sequence_width, skus, categories, settings)


def _views(fitting: Fitting, early: History, whole: np.ndarray, settings: DcnSettings) -> np.ndarray:
    """The encoder is frozen, so the two masked views are encoded once and not at every step."""
    views = np.stack([whole] * 3, dtype=np.float16)
    if settings.contrastive:
        encoder = load_encoder(fitting.states["early_sequence"], fitting.runtime.device)
        random, start = np.random.default_rng(fitting.runtime.seed), 0
        for shard in early.shards():
            for view in views[1:]:
                view[start : start + shard.clients] = encode(
                    encoder, sequences_of(shard).masked(settings.masked_share, random)
                )
            start += shard.clients
    return views


def _labels(fitting: Fitting, early: History, rows: np.ndarray) -> np.ndarray:
    outcomes = Outcomes.of(fitting.history, fitting.horizon).take(positions(early.ids[rows], fitting.history.ids))
    targets = early.catalog.targets
    skus, categories = (
        outcomes.bought_among("item", targets["sku"]["ids"]),
        outcomes.bought_among("category", targets["category"]["ids"]),
    )
    return np.hstack([~outcomes.bought()[:, None], skus, categories])
