"""An SVD of how often a client met each (code, position) of names and queries (feature 10 of the second paper)."""

import numpy as np
from scipy import sparse

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting, LeftOut
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.texts import mean_weights
from ubp_dagster.models.factorization import right_singular_vectors
from ubp_dagster.models.text import one_hot
from ubp_dagster.state import State

WIDTH = 80


def fit(fitting: Fitting) -> State:
    frequencies = _frequencies(fitting.history.sample(8_000_000))
    if not frequencies.nnz:
        raise LeftOut("the history has no item names and no queries")
    return {"vectors": right_singular_vectors(frequencies, WIDTH, fitting.runtime.seed)[0]}


def embedder(state: State, device: str) -> Embed:
    def embed(history: History) -> Embedded:
        frequencies = _frequencies(history)
        return Embedded(np.where(np.diff(frequencies.indptr)[:, None] > 0, frequencies @ state["vectors"], np.nan))

    return embed


def _frequencies(history: History) -> sparse.csr_array:
    """(clients, 8192): names' codes, then queries'."""
    means, codes = mean_weights(history, "product_buy", "add_to_cart", "search_query")
    return sparse.hstack([weights @ one_hot(codes) for weights in means], format="csr")
