"""The sequential encoder's four objectives and their batches (section 2.1.2 of the paper)."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ubp_dagster.errors import UserError
from ubp_dagster.models.encoder import EVENT_TYPES, Encoder
from ubp_dagster.models.packing import Tokens, pack, split_by_tokens
from ubp_dagster.models.processes import in_processes
from ubp_dagster.models.ragged import ranges
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.sequences import Sequences
from ubp_dagster.models.settings import SequenceSettings
from ubp_dagster.models.softmax import Temperature, log_q_softmax, sampled_softmax
from ubp_dagster.models.training import epochs, train


class Retrieval(NamedTuple):
    at: Tensor  # the tokens followed by such a target
    negatives: Tensor
    total: int  # targets in the whole batch, so that micro-batches add up to its mean


class Batch(NamedTuple):
    tokens: Tokens
    at: Tensor  # the tokens that have a next one
    total: int
    items: Retrieval
    urls: Retrieval
    item_counts: Tensor  # smoothed training counts of the batch's products
    all_item_counts: float


class Objectives(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, self.settings = encoder, encoder.settings
        self.type_and_delta = nn.Linear(self.settings.hidden, EVENT_TYPES + 1)
        self.item_query, self.url_query = self._query(), self._query()

    @torch.no_grad()
    def _query(self) -> nn.Sequential:
        """It starts by undoing the encoder's widening, and so asks for things like those already met.

        From a random start, the quickest way to a lower loss is to make all vectors alike, and they stay so.
        """
        narrow = nn.Linear(self.settings.hidden, self.settings.embedding)
        narrow.weight.copy_(self.encoder.widen.weight.T * min(1, self.settings.embedding / self.settings.hidden))
        narrow.bias.zero_()
        return nn.Sequential(narrow, Temperature(self.settings.temperature))

    @torch.no_grad()
    def start_at_base_rates(self, sequences: Sequences) -> None:
        """Otherwise every state is first pushed the same way, to supply these constants."""
        shares = (np.bincount(sequences.kind, minlength=EVENT_TYPES) + 1) / len(sequences.kind)
        self.type_and_delta.weight.zero_()
        self.type_and_delta.bias.copy_(torch.tensor([*np.log(shares), sequences.elapsed[:, 0].mean(dtype=float)]))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        tokens, settings, losses = batch.tokens, self.settings, {}
        hidden, products, urls = self.encoder(tokens)
        logits, delta = self.type_and_delta(hidden).index_select(0, batch.at).split([EVENT_TYPES, 1], dim=1)
        if settings.next_type:  # NETP
            losses["next_type"] = F.cross_entropy(logits, tokens.kind[batch.at + 1], reduction="sum") / batch.total
        if settings.time_delta:  # TDP
            losses["time_delta"] = (delta[:, 0] - tokens.elapsed[batch.at + 1, 0]).square().sum() / batch.total
        if settings.next_url and batch.urls.total:  # NUP
            pairs = self._pairs(self.url_query, hidden, urls, tokens.url, batch.urls)
            losses["next_url"] = sampled_softmax(*pairs).sum() / batch.urls.total
        if settings.next_item and batch.items.total:  # NIP
            pairs = self._pairs(self.item_query, hidden, products, tokens.product, batch.items)
            counts = batch.item_counts[pairs[3]], batch.item_counts[pairs[4]]
            each = log_q_softmax(*pairs, *counts, batch.all_item_counts) if settings.log_q else sampled_softmax(*pairs)
            losses["next_item"] = each.sum() / batch.items.total
        return losses

    @staticmethod
    def _pairs(
        query: nn.Module, hidden: Tensor, vectors: Tensor, ids: Tensor, targets: Retrieval
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        vectors, positives = F.normalize(vectors, dim=1), ids[targets.at + 1]
        queries = query(hidden.index_select(0, targets.at))
        return (
            queries,
            vectors.index_select(0, positives),
            vectors.index_select(0, targets.negatives),
            positives,
            targets.negatives,
        )


class Batches:
    def __init__(self, sequences: Sequences, settings: SequenceSettings, runtime: Runtime) -> None:
        self.sequences, self.settings, self.runtime = sequences, settings, runtime
        starts, lengths = sequences.chunks(settings.chunk, settings.max_chunks)
        self.starts, self.lengths = starts[lengths > 1], lengths[lengths > 1]  # a lone event has nothing to predict
        self.rows = epochs(len(self.starts), settings.batch, runtime.seed)
        # Shifted by one, since -1 is no product. Smoothed: a uniformly drawn negative may never be a target.
        trained = sequences.product[ranges(self.starts, self.lengths)]
        self.counts = np.bincount(trained + 1, minlength=len(sequences.products.sku) + 1).astype(np.float32) + 1
        self.total = float(self.counts[1:].sum(dtype=np.float64))

    def __call__(self, step: int, random: np.random.Generator) -> Iterator[Batch]:
        rows, count = self.rows(step), self.settings.negatives
        starts, lengths = self.starts[rows], self.lengths[rows]
        following = ranges(starts + 1, lengths - 1)
        items, urls = (
            column[column >= 0] for column in (self.sequences.product[following], self.sequences.url[following])
        )
        # Drawn from the whole batch, so that neither accumulation nor DDP changes them.
        url_negatives, item_negatives = (random.choice(met, count) if len(met) else met for met in (urls, items))
        if len(items) and self.settings.log_q:
            item_negatives = np.concatenate([item_negatives, random.integers(len(self.counts) - 1, size=count)])
        starts, lengths = (column[self.runtime.rank :: self.runtime.processes] for column in (starts, lengths))
        for group in split_by_tokens(lengths, self.settings.micro_batch):
            packed = pack(self.sequences, starts[group], lengths[group], item_negatives, url_negatives)
            tokens = packed.tokens
            at = torch.nonzero(tokens.position[1:] > 0)[:, 0]
            yield Batch(
                tokens,
                at,
                len(following),
                Retrieval(
                    at[tokens.product[at + 1] > 0],
                    torch.from_numpy(packed.products.searchsorted(item_negatives)),
                    len(items),
                ),
                Retrieval(
                    at[tokens.url[at + 1] > 0], torch.from_numpy(packed.urls.searchsorted(url_negatives)), len(urls)
                ),
                torch.from_numpy(self.counts[packed.products + 1]),
                self.total,
            )


def pretrain(sequences: Sequences, settings: SequenceSettings, runtime: Runtime) -> Encoder:
    chunks = min(settings.batch, int(np.sum(sequences.chunks(settings.chunk, settings.max_chunks)[1] > 1)))
    if chunks < settings.processes:
        raise UserError(f"{runtime.name}: {settings.processes} processes can't share a batch of {chunks}. Use fewer.")
    return in_processes(partial(_pretrain, sequences, settings), settings.processes, runtime)


def _pretrain(sequences: Sequences, settings: SequenceSettings, runtime: Runtime) -> Encoder:
    torch.manual_seed(runtime.seed)
    model = Objectives(Encoder(settings))
    model.start_at_base_rates(sequences)
    if settings.compile:
        model.encoder.transformer.compile_layers()
    quick = ("encoder.content.unified", "item_query.1", "url_query.1")
    rates = dict.fromkeys(quick, settings.id_learning_rate or settings.learning_rate)
    train(model, Batches(sequences, settings, runtime), settings, runtime, learning_rates=rates)
    return model.encoder
