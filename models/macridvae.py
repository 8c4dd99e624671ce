"""MacridVAE (Ma et al., 2019): a variational autoencoder with one preference vector per macro concept."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from ubp_dagster.models.factorization import kmeans, right_singular_vectors, unit
from ubp_dagster.models.ragged import batches
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.settings import MacridSettings
from ubp_dagster.models.training import epochs, train


class Batch(NamedTuple):
    client: Tensor  # one entry per (client, item) that met
    item: Tensor
    clients: int
    beta: float = 0.0


class MacridVae(nn.Module):
    def __init__(self, items: int, settings: MacridSettings) -> None:
        super().__init__()
        self.settings = settings
        self.prototypes = nn.Parameter(0.1 * torch.randn(settings.concepts, settings.width))
        self.items = nn.Parameter(0.1 * torch.randn(items, settings.width))
        self.context = nn.Parameter(0.1 * torch.randn(items, 2 * settings.width))
        self.context_bias = nn.Parameter(torch.zeros(2 * settings.width))

    def concepts(self) -> Tensor:
        """(items, concepts): each item's nearly one-hot assignment, sampled while training."""
        logits = F.normalize(self.items, dim=1) @ F.normalize(self.prototypes, dim=1).T / self.settings.temperature
        return F.gumbel_softmax(logits, dim=1) if self.training else logits.softmax(1)

    def posterior(self, batch: Batch, concepts: Tensor) -> tuple[Tensor, Tensor]:
        """Unit means and log variances relative to the prior's: (concepts, clients, width) each."""
        shares = concepts.index_select(0, batch.item).T  # (concepts, entries)
        norms = shares.new_zeros(len(shares), batch.clients).index_add(1, batch.client, shares.square())
        shares = F.dropout(
            shares / (norms + 1e-8).sqrt().index_select(1, batch.client), self.settings.dropout, self.training
        )
        offsets = torch.searchsorted(batch.client, torch.arange(batch.clients, device=shares.device))
        sums = [
            F.embedding_bag(batch.item, self.context, offsets, mode="sum", per_sample_weights=row.float())
            for row in shares
        ]
        mean, log_precision = (torch.stack(sums) + self.context_bias).chunk(2, dim=2)
        return F.normalize(mean, dim=2), -log_precision

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        settings, concepts = self.settings, self.concepts()
        mean, log_variance = self.posterior(batch, concepts)
        z = F.normalize(mean + settings.prior_deviation * (0.5 * log_variance).exp() * torch.randn_like(mean), dim=2)
        affinity = (z / settings.temperature @ F.normalize(self.items, dim=1).T).exp()  # (concepts, clients, items)
        totals = torch.bmm(affinity, concepts.T[:, :, None]).sum(0)[:, 0]
        met = affinity.flatten(1).index_select(1, batch.client * len(concepts) + batch.item)
        likelihood = (met * concepts.index_select(0, batch.item).T).sum(0) / totals.index_select(0, batch.client)
        divergence = 0.5 * (log_variance.exp() - log_variance - 1).sum()
        return {
            "reconstruction": -likelihood.log().sum() / batch.clients,
            "divergence": batch.beta * divergence / batch.clients,
        }


def fit(model: MacridVae, interactions: sparse.csr_array, runtime: Runtime) -> None:
    settings, active = model.settings, interactions[np.diff(interactions.indptr) > 0]
    _spectral_start(model, active, runtime.seed)
    rows = epochs(active.shape[0], settings.batch, runtime.seed)

    def batch(step: int, random: np.random.Generator) -> Iterator[Batch]:
        yield _batch(active[rows(step)], "cpu")._replace(beta=settings.beta * step / settings.steps)

    train(model, batch, settings, runtime, mixed_precision=False)


@torch.no_grad()
def _spectral_start(model: MacridVae, interactions: sparse.csr_array, seed: int) -> None:
    """From a random start, items stay with whichever concept they first fell in, and related ones are parted."""
    settings = model.settings
    vectors, values = right_singular_vectors(interactions.sign(), settings.width + 1, seed)
    items = unit(vectors[:, 1:] * values[1:])  # the first direction is popularity
    centres = unit(kmeans(items, settings.concepts, seed, starts=3))
    model.items.mul_(0.1).add_(torch.from_numpy(0.5 * items))
    model.prototypes[: len(centres)].mul_(0.1).add_(torch.from_numpy(0.5 * centres))


@torch.inference_mode()
def embed(model: MacridVae, interactions: sparse.csr_array) -> np.ndarray:
    """(clients, concepts x width); NaN for a client who met nothing known."""
    concepts, settings = model.concepts(), model.settings
    vectors = np.empty((interactions.shape[0], settings.concepts * settings.width), np.float32)
    for rows in batches(len(vectors), 8192):
        mean, _ = model.posterior(_batch(interactions[rows], concepts.device), concepts)
        vectors[rows] = mean.transpose(0, 1).flatten(1).cpu().numpy()
    vectors[np.diff(interactions.indptr) == 0] = np.nan
    return vectors


def _batch(interactions: sparse.csr_array, device: torch.device | str) -> Batch:
    client, item = (torch.tensor(index, dtype=torch.int64, device=device) for index in interactions.nonzero())
    return Batch(client, item, interactions.shape[0])
