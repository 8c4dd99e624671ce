"""Word2Vec over actions, averaged per event type (feature 01 of the second paper)."""

import numpy as np
from gensim.models import Word2Vec

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.sequences import sequences_of
from ubp_dagster.blocks.words import corpus, vocabulary
from ubp_dagster.source import KINDS
from ubp_dagster.state import State


def fit(fitting: Fitting) -> State:
    documents, arguments = corpus(fitting)
    model = Word2Vec(documents, **arguments)
    actions, rows = vocabulary(model)
    kinds = [index for index, kind in enumerate(KINDS) if kind in fitting.history.past.counts]
    return {"actions": actions, "vectors": model.wv.vectors[rows], "kinds": kinds}


def embedder(state: State, device: str) -> Embed:
    def embed(history: History) -> Embedded:
        sequences = sequences_of(history)
        actions, means = sequences.actions(), []
        for kind in state["kinds"]:
            counts = sequences.counts(actions, state["actions"], sequences.kind == kind)
            totals = counts.sum(1)[:, None]
            means.append(counts @ state["vectors"] / np.where(totals > 0, totals, np.nan))
        return Embedded(np.hstack(means))

    return embed
