"""Tastes that clients share: three factorizations of who met which item or page."""

from dataclasses import asdict

import numpy as np
import pyarrow as pa
from scipy import sparse

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting, LeftOut
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.pages import link_pages, select_with_pages
from ubp_dagster.models.als import Als
from ubp_dagster.models.factorization import right_singular_vectors
from ubp_dagster.models.settings import CollaborativeSettings
from ubp_dagster.state import State

# Of ALS on all events, ALS on recent days, and an SVD of recent days.
WEIGHTS = (0.5, 0.37, 0.37)


def fit(fitting: Fitting) -> State:
    history, seed = fitting.history.sample(4_000_000), fitting.runtime.seed
    settings = fitting.settings(CollaborativeSettings())
    state = link_pages(history)
    things = select_with_pages(history, state, "pairs/interests.sql", {}, most=settings.vocabulary)
    if len(things) < 2:
        raise LeftOut("the history names fewer than two items or pages")
    state["vocabulary"] = things.append_column("position", pa.array(np.arange(len(things), dtype=np.int32)))
    events, recent = _interests(history, state)
    # More factors than that would only tell clients apart.
    width = min(settings.width, max(1, min(events.shape) // 4))
    state |= {
        "settings": asdict(settings),
        "lasting": vars(Als.fit(events, width, 0.1, 1, settings.iterations, seed)),
        "recent": vars(Als.fit(recent, width, 20, 10, settings.iterations, seed)),
        "axes": right_singular_vectors(recent, width, seed)[0],
    }
    norms = [max(float(part.var(0).sum()), 1e-8) ** 0.5 for part in _factors(state, events, recent)]
    return state | {"scales": [weight / norm for weight, norm in zip(WEIGHTS, norms, strict=True)]}


def embedder(state: State, device: str) -> Embed:
    def embed(history: History) -> Embedded:
        parts = _factors(state, *_interests(history, state))
        return Embedded(np.hstack([part * scale for part, scale in zip(parts, state["scales"], strict=True)]))

    return embed


def _factors(state: State, events: sparse.csr_array, recent: sparse.csr_array) -> list[np.ndarray]:
    return [Als(**state["lasting"]).fold_in(events), Als(**state["recent"]).fold_in(recent), recent @ state["axes"]]


def _interests(history: History, state: State) -> tuple[sparse.csr_array, sparse.csr_array]:
    table = select_with_pages(history, state, "pairs/interests.sql", {"vocabulary": state["vocabulary"]}, most=0)
    places, shape = (
        (table["client"].to_numpy(), table["position"].to_numpy()),
        (history.clients, len(state["vocabulary"])),
    )
    events, recent = table["events"].to_numpy(), np.log1p(table["recent_days"].to_numpy())
    return sparse.csr_array((events, places), shape), sparse.csr_array((recent, places), shape)
