"""ProNE (Zhang et al., 2019): sparse matrix factorization, then spectral propagation."""

import numpy as np
from scipy import sparse
from scipy.special import iv

from ubp_dagster.models.factorization import right_singular_vectors, unit
from ubp_dagster.models.ragged import tally
from ubp_dagster.models.sequences import Sequences
from ubp_dagster.models.settings import ProneSettings

SESSION_GAP_SECONDS = 86_400
SHORTEST_SESSION, LONGEST_SESSION = 3, 100


def sessions(sequences: Sequences) -> np.ndarray:
    """Each event's session, or -1. A day's silence ends one; a long one is cut in hundreds from its end."""
    starts = np.ones(len(sequences.seconds), bool)
    starts[1:] = (np.diff(sequences.client) != 0) | (np.diff(sequences.seconds) >= SESSION_GAP_SECONDS)
    visit = np.cumsum(starts) - 1
    remaining = np.cumsum(np.bincount(visit))[visit] - np.arange(len(visit))
    session = np.cumsum(starts | (remaining % LONGEST_SESSION == 0)) - 1
    return np.where(np.bincount(session)[session] >= SHORTEST_SESSION, session, -1)


def co_occurrence(session: np.ndarray, things: np.ndarray, nodes: np.ndarray) -> sparse.csr_array:
    """(nodes, nodes): the sessions that hold both."""
    members = tally(session[session >= 0], things[session >= 0], session.max(initial=0) + 1, nodes).sign()
    graph = (members.T @ members).tocsr()
    graph.setdiag(0)
    graph.eliminate_zeros()
    return graph


def node_vectors(graph: sparse.csr_array, settings: ProneSettings, seed: int) -> np.ndarray:
    return propagate(graph, factorize(graph, settings.width, seed), settings, seed)


def factorize(graph: sparse.csr_array, width: int, seed: int) -> np.ndarray:
    """Of log p(j | i) - log(noise(j)) on the edges, with noise(j) proportional to (sum over i of p(j | i)) ^ 0.75."""
    proximity = _by_row(graph)
    noise = proximity.sum(0) ** 0.75
    proximity.data = np.log(proximity.data) - np.log(noise[proximity.indices] / noise.sum())
    return _spectral_rows(proximity, width, seed)


def propagate(graph: sparse.csr_array, vectors: np.ndarray, settings: ProneSettings, seed: int) -> np.ndarray:
    """Applies the band-pass filter g(L) = exp(-theta ((L - mu)^2 / 2 - 1)) by its Chebyshev expansion."""
    looped = (graph + sparse.eye_array(graph.shape[0], dtype=np.float32)).tocsr()
    walk = _by_row(looped)

    def shifted(x: np.ndarray) -> np.ndarray:  # (L - mu) x, where L = I - D^-1 A
        return (1 - settings.mu) * x - walk @ x

    def argument(x: np.ndarray) -> np.ndarray:
        return 0.5 * shifted(shifted(x)) - x

    previous, current = vectors, argument(vectors)
    filtered = float(iv(0, settings.theta)) * previous
    for order in range(1, settings.order):
        filtered += 2 * (-1) ** order * float(iv(order, settings.theta)) * current
        previous, current = current, 2 * argument(current) - previous
    return _spectral_rows(looped @ (vectors - filtered), settings.width, seed)


def _by_row(graph: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(graph.sum(1), 1)) @ graph, dtype=np.float32)


def _spectral_rows(matrix: sparse.csr_array | np.ndarray, width: int, seed: int) -> np.ndarray:
    left, values = right_singular_vectors(matrix.T, width, seed)
    # A node with no edges has only rounding noise, which normalizing would blow up.
    return unit(left * np.sqrt(values)) * (abs(matrix).sum(1) > 0)[:, None]
