"""Sampled softmax losses over cosine similarities, with negatives shared by a batch."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

# Beyond this many logits, rows are taken in pieces and recomputed in the backward pass.
MOST_LOGITS = 1 << 25
MASKED = -1e4


class Temperature(nn.Module):
    """Normalizes queries and divides them by a learned tau."""

    def __init__(self, start: float = 0.1) -> None:
        super().__init__()
        self.log_tau = nn.Parameter(torch.tensor(math.log(start)))

    def forward(self, queries: Tensor) -> Tensor:
        return F.normalize(queries, dim=1) / self.log_tau.exp().clamp(min=0.01)


def sampled_softmax(
    queries: Tensor, positives: Tensor, negatives: Tensor, positive_ids: Tensor, negative_ids: Tensor
) -> Tensor:
    """Per row, -log(e^s_p / (e^s_p + sum of e^s_d)), over the negatives that aren't the positive itself."""
    rest, _ = _log_sum(queries, negatives, positive_ids, negative_ids, queries.new_zeros(len(negatives)))
    return F.softplus(rest - (queries * positives).sum(1))


def log_q_softmax(
    queries: Tensor, positives: Tensor, negatives: Tensor, positive_ids: Tensor, negative_ids: Tensor,
    positive_counts: Tensor, negative_counts: Tensor, total: float,
) -> Tensor:  # fmt: skip
    """Per row, w (log S - s_p), with the improved logQ correction: Q'(d) = count(d) / (total - count(p))."""
    positive = (queries * positives).sum(1)
    rest, remaining = _log_sum(queries, negatives, positive_ids, negative_ids, -negative_counts.log())
    log_s = rest + (total - positive_counts).clamp(min=1).log()
    # 1 - e^s_p / (e^s_p + S / n), the estimated probability of missing the positive.
    uncertainty = torch.sigmoid(log_s - remaining.clamp(min=1).log() - positive).detach()
    return uncertainty * (log_s - positive)


def _log_sum(
    queries: Tensor, negatives: Tensor, ids: Tensor, negative_ids: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    """Each row's log-sum-exp over the negatives that differ from its positive, and how many those are."""
    # Repeated negatives are scored once and weighted by their number, which is the same sum for less work.
    distinct, index, repeats = negative_ids.unique(return_inverse=True, return_counts=True)
    first = torch.empty_like(distinct).scatter_reduce_(
        0, index, torch.arange(len(index), device=index.device), "amin", include_self=False
    )
    negatives, bias = negatives.index_select(0, first), bias[first] + repeats.to(bias.dtype).log()
    own = torch.searchsorted(distinct, ids).clamp(max=len(distinct) - 1)
    drawn = distinct[own] == ids

    def piece(queries: Tensor, own: Tensor, drawn: Tensor) -> Tensor:
        logits = torch.addmm(bias, queries, negatives.T)  # (rows, negatives)
        return logits.scatter_add_(1, own[:, None], (MASKED * drawn[:, None]).to(logits.dtype)).logsumexp(1)

    rows = max(1, MOST_LOGITS // len(distinct))
    if len(queries) <= rows:
        sums = piece(queries, own, drawn)
    else:
        pieces = zip(queries.split(rows), own.split(rows), drawn.split(rows), strict=True)
        sums = torch.cat([checkpoint(piece, *part, use_reentrant=False) for part in pieces])
    return sums, (len(negative_ids) - repeats[own] * drawn).to(sums.dtype)
