"""A client's history as a document (feature 08 of the second paper): the distributed bag of words."""

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.sequences import sequences_of
from ubp_dagster.blocks.words import corpus, vocabulary
from ubp_dagster.models.fold_in import fold_in
from ubp_dagster.state import State

STORED_NEGATIVES = 256


def fit(fitting: Fitting) -> State:
    documents, arguments = corpus(fitting)
    model = Doc2Vec([TaggedDocument(words, [tag]) for tag, words in enumerate(documents)], dm=0, **arguments)
    actions, rows = vocabulary(model)
    draws = np.random.default_rng(fitting.runtime.seed).integers(model.cum_table[-1], size=STORED_NEGATIVES)
    return {
        "actions": actions,
        "targets": model.syn1neg[rows],
        "negatives": model.syn1neg[np.searchsorted(model.cum_table, draws)],
        "per_positive": model.negative,
        "radius": float(np.quantile(np.linalg.norm(model.dv.vectors, axis=1), 0.9)),
    }


def embedder(state: State, device: str) -> Embed:
    # gensim's infer_vector starts at random and draws its negatives, so one history would give many vectors.
    def embed(history: History) -> Embedded:
        sequences = sequences_of(history)
        links = sequences.counts(sequences.actions(), state["actions"])
        return Embedded(fold_in(links, state["targets"], state["negatives"], per_positive=state["per_positive"],
                                radius=state["radius"], on_sphere=False))  # fmt: skip

    return embed
