"""The deep cross network over handcrafted features and the sequence embedding (section 2.4 of the paper)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ubp_dagster.models.factorization import right_singular_vectors
from ubp_dagster.models.ragged import batches, sample
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.settings import DcnSettings
from ubp_dagster.models.softmax import Temperature, sampled_softmax
from ubp_dagster.models.training import epochs, train

RANKS = (64, 32, 32)
DENSE_LAYERS, DENSE_WIDTH = 4, 64
PROJECTION_WIDTH, PROJECTED, NUMERIC_WIDTH = 128, 64, 2
LEVELLED_AXES = 8


def quantile_edges(features: np.ndarray, intervals: int) -> np.ndarray:
    """(features, intervals + 1): the least value, the quantiles, and the greatest."""
    shares = np.linspace(0, 1, intervals + 1)
    known = (column[~np.isnan(column)] for column in features.T)
    return np.stack([np.quantile(column if len(column) else [0], shares) for column in known], dtype=np.float32)


def interval_ids(features: np.ndarray, edges: np.ndarray, sub_intervals: int) -> np.ndarray:
    """Piecewise encoding: the quantile interval, then the uniform part of it. NaN gets the id after the last."""
    count = (edges.shape[1] - 1) * sub_intervals
    ids = np.empty(features.shape, np.int16)
    for index, (column, edge) in enumerate(zip(features.T, edges, strict=True)):
        interval = np.searchsorted(edge[1:-1], column, side="left")
        within = (column - edge[interval]) / np.maximum(edge[interval + 1] - edge[interval], 1e-12)
        part = np.clip(np.nan_to_num(within) * sub_intervals, 0, sub_intervals - 1).astype(int)
        ids[:, index] = np.where(np.isnan(column), count, interval * sub_intervals + part)
    return ids


class Batch(NamedTuple):
    ids: Tensor  # (clients, features)
    sequence: Tensor
    first_view: Tensor
    second_view: Tensor
    labels: Tensor  # (clients, 1 + skus + categories)
    buyer: Tensor  # churn is defined for these
    row: Tensor
    negative_ids: Tensor | None  # None: the negatives are the first clients of this micro-batch
    negative_views: Tensor | None
    totals: tuple[int, int]  # clients and buyers in the whole batch


class Dcn(nn.Module):
    def __init__(self, features: int, sequence_width: int, skus: int, categories: int, settings: DcnSettings) -> None:
        super().__init__()
        self.settings, self.label_counts = settings, [1, skus, categories]
        self.ids_per_feature = settings.intervals * settings.sub_intervals + 1
        self.projection = nn.Sequential(
            nn.Linear(sequence_width, PROJECTION_WIDTH),
            nn.RMSNorm(PROJECTION_WIDTH),
            nn.Linear(PROJECTION_WIDTH, PROJECTED),
        )
        self.numeric = nn.Embedding(features * self.ids_per_feature, NUMERIC_WIDTH)
        width = PROJECTED + NUMERIC_WIDTH * features
        self.cross_down = nn.ModuleList(nn.Linear(width, rank, bias=False) for rank in RANKS)  # V
        # U and b. The output is made of the V x alone, so the last layer's U would never get a gradient.
        self.cross_up = nn.ModuleList(nn.Linear(rank, width) for rank in RANKS[:-1])
        self.dense = nn.ModuleList(
            nn.Linear(sum(RANKS) + layer * DENSE_WIDTH, DENSE_WIDTH) for layer in range(DENSE_LAYERS)
        )
        self.heads = nn.Linear(sum(RANKS) + DENSE_LAYERS * DENSE_WIDTH, sum(self.label_counts))
        self.temperature = Temperature()

    def look_up(self, ids: Tensor) -> Tensor:
        return self.numeric(ids + self.ids_per_feature * torch.arange(ids.shape[1], device=ids.device)).flatten(1)

    def embed(self, numeric: Tensor, sequence: Tensor) -> Tensor:
        x0 = F.dropout(
            torch.cat([numeric, self.projection(sequence)], dim=1), self.settings.input_dropout, self.training
        )
        low = [self.cross_down[0](x := x0)]
        for up, down in zip(self.cross_up, self.cross_down[1:], strict=True):
            x = x0 * up(low[-1]) + x
            low.append(down(x))
        return torch.cat(low, dim=1)

    def logits(self, x: Tensor) -> Tensor:
        for layer in self.dense:
            x = torch.cat([x, F.relu(layer(x))], dim=1)
        return self.heads(x)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        clients, buyers = batch.totals
        numeric = self.look_up(batch.ids)  # once for the three views: its gradient is most of a step's work
        errors = F.binary_cross_entropy_with_logits(
            self.logits(self.embed(numeric, batch.sequence)), batch.labels, reduction="none"
        )
        churn, sku, category = errors.split(self.label_counts, dim=1)
        losses = {"churn": self.settings.churn_weight * (churn[:, 0] * batch.buyer).sum() / max(buyers, 1)}
        losses |= {
            name: part.mean(1).sum() / clients for name, part in (("sku", sku), ("category", category)) if part.numel()
        }
        if self.settings.contrastive:
            losses["contrastive"] = self.settings.contrastive_weight * self._contrastive(batch, numeric).sum() / clients
        return losses

    def _contrastive(self, batch: Batch, numeric: Tensor) -> Tensor:
        second = F.normalize(self.embed(numeric, batch.second_view), dim=1)
        if batch.negative_ids is None or batch.negative_views is None:
            negatives = second[: self.settings.negatives]
        else:
            negatives = F.normalize(self.embed(self.look_up(batch.negative_ids), batch.negative_views), dim=1)
        first = self.temperature(self.embed(numeric, batch.first_view))
        return sampled_softmax(first, second, negatives, batch.row, torch.arange(len(negatives), device=first.device))


@dataclass(frozen=True)
class Examples:
    ids: np.ndarray
    views: np.ndarray  # (3, clients, width): the whole history, then two masked ones
    labels: np.ndarray
    buyer: np.ndarray

    def batch(self, rows: np.ndarray, settings: DcnSettings) -> Iterator[Batch]:
        def floats(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).float()

        parts, negatives = batches(len(rows), settings.micro_batch), rows[: settings.negatives]
        for part in parts:
            own, accumulated = rows[part], len(parts) > 1
            sequence, first, second = floats(self.views[:, own])
            yield Batch(
                torch.from_numpy(self.ids[own]).long(), sequence, first, second, floats(self.labels[own]),
                floats(self.buyer[own]), torch.arange(part.start, part.stop),
                torch.from_numpy(self.ids[negatives]).long() if accumulated else None,
                floats(self.views[2, negatives]) if accumulated else None,
                (len(rows), int(self.buyer[rows].sum())),
            )  # fmt: skip


def fit(model: Dcn, examples: Examples, runtime: Runtime) -> None:
    settings = model.settings
    with torch.no_grad():
        model.numeric.weight.copy_(torch.from_numpy(_ordered_start(examples.ids, model.ids_per_feature)))
        model.heads.bias.copy_(torch.logit(torch.from_numpy(examples.labels.mean(0)), eps=1e-4))
    _principal_start(model.projection, examples.views[0], runtime.seed)
    rows = epochs(len(examples.ids), settings.batch, runtime.seed)
    rates = {"numeric": settings.numeric_learning_rate, "cross": settings.cross_learning_rate}
    train(model, lambda step, _: examples.batch(rows(step), settings), settings, runtime, learning_rates=rates)


def _principal_start(projection: nn.Sequential, sequence: np.ndarray, seed: int) -> None:
    """The projection starts as the embedding's principal components, the strongest ones levelled.

    A random one passes on little but the embedding's mean and the client's activity, which the features have too.
    Tastes are in the weaker directions.
    """
    rows = sequence[sample(len(sequence), 20_000)].astype(np.float32)
    centre = rows.mean(0)
    axes, spreads = right_singular_vectors((rows - centre) / len(rows) ** 0.5, PROJECTION_WIDTH, seed)
    floor = min(spreads[spreads > 0][: LEVELLED_AXES + 1], default=1)
    first = torch.from_numpy(axes / spreads.clip(min=floor)).T
    last = 1.6 * torch.eye(PROJECTED, PROJECTION_WIDTH)  # about as much variance as all the features together
    start = {
        "0.weight": first,
        "0.bias": -first @ torch.from_numpy(centre),
        "2.weight": last,
        "2.bias": torch.zeros(PROJECTED),
    }
    projection.load_state_dict(start, strict=False)


def _ordered_start(ids: np.ndarray, count: int) -> np.ndarray:
    """Each id starts as a smooth function of its rank among the clients.

    A shop has few clients per id. From a random start, neighbouring values would share nothing,
    and the network could only memorize.
    """
    shares = np.stack([np.bincount(column, minlength=count) for column in ids.T]) / len(ids)  # (features, ids)
    known = shares[:, :-1] / np.maximum(shares[:, :-1].sum(1, keepdims=True), 1e-9)
    rank = np.cumsum(known, axis=1) - known / 2
    start = np.stack(
        [np.pad(2 * rank - 1, ((0, 0), (0, 1))), np.pad(2 * rank**8, ((0, 0), (0, 1)), constant_values=-1)], axis=2
    )
    return (start - np.sum(start * shares[:, :, None], axis=1, keepdims=True)).reshape(-1, NUMERIC_WIDTH)


@torch.inference_mode()
def embed(model: Dcn, ids: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    device = model.heads.bias.device
    parts = [
        model.embed(
            model.look_up(torch.from_numpy(ids[rows]).long().to(device)), torch.from_numpy(sequence[rows]).to(device)
        )
        for rows in batches(len(ids), 8192)
    ]
    return torch.cat(parts).cpu().numpy()
