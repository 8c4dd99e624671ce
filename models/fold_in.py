"""Clients' vectors against frozen targets, for models that otherwise keep a trained row per client.

Each client is fitted alone from a fixed start, so one history gives one vector in any batch.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit

from ubp_dagster.models.factorization import unit
from ubp_dagster.models.ragged import owners

STEPS = 24
LINKS_PER_BATCH = 32_768


def fold_in(
    links: sparse.csr_array, targets: np.ndarray, negatives: np.ndarray, *, per_positive: float, bias: float = 0.0,
    radius: float, on_sphere: bool,
) -> np.ndarray:  # fmt: skip
    """Minimizes, per client u, mean softplus(-(u.t + bias)) + per_positive * mean softplus(u.n + bias).

    The first mean is over the client's `links` to `targets`, weighted by their values; the second is over
    `negatives`. u has length `radius` if `on_sphere`, and about that or less otherwise. No links give NaN.
    """
    vectors = np.full((links.shape[0], targets.shape[1]), np.nan, np.float32)
    linked = np.flatnonzero(np.diff(links.indptr))
    # Each client also costs a row of logits against the negatives.
    cost = np.cumsum(np.diff(links.indptr)[linked] + len(negatives) // targets.shape[1])
    for clients in np.split(linked, np.flatnonzero(np.diff(cost // LINKS_PER_BATCH)) + 1) if len(linked) else []:
        own = links[clients]
        own = sparse.csr_array(own.multiply(1 / own.sum(1)[:, None]), dtype=np.float32)
        owner, shares, neighbours = owners(own.indptr), own.data.copy(), targets[own.indices]
        client = radius * unit(own @ targets - negatives.mean(0)) * on_sphere
        for step in range(STEPS):
            own.data = shares * expit(-np.einsum("ij,ij->i", client[owner], neighbours) - bias)
            pull = own @ targets
            push = expit(client @ negatives.T + bias) @ negatives * (per_positive / len(negatives))
            descent = pull - push
            if on_sphere:
                descent -= client * np.sum(descent * client, axis=1, keepdims=True) / radius**2
            # Relative to the two forces: scale-free, and it shrinks to nothing as they come to balance.
            forces = np.linalg.norm(pull, axis=1, keepdims=True) + np.linalg.norm(push, axis=1, keepdims=True)
            client = client + 0.4 * radius * (1 - step / STEPS) * descent / (forces + 1e-12)
            client = radius * unit(client) if on_sphere else client
        vectors[clients] = client
    return vectors
