"""The sequential encoder of "Blending Sequential Embeddings, Graphs, and Engineered Features", section 2.1.1."""

from typing import cast

import numpy as np
import torch
from lightning_fabric.utilities import move_data_to_device
from torch import Tensor, nn
from torch.nn import functional as F

from ubp_dagster.models.packing import Layout, Tokens, pack, split_by_tokens
from ubp_dagster.models.ragged import ranges
from ubp_dagster.models.runtime import has_bfloat16
from ubp_dagster.models.sequences import BINS, CODES, PRICE_BUCKETS, Sequences
from ubp_dagster.models.settings import SequenceSettings
from ubp_dagster.models.threads import infer

EVENT_TYPES = 5
HALF_WEIGHT_DAYS = 60
INFERENCE_TOKENS = {"cpu": 2048, "cuda": 65_536}  # few enough for a CPU's cache, and enough to fill a GPU


def table(rows: int, width: int, deviation: float = 0.02) -> nn.Embedding:
    """Large tables get sparse updates: a dense step would touch every row to change a few."""
    embedding = nn.Embedding(rows, width, sparse=rows * width >= 1 << 22)
    nn.init.normal_(embedding.weight, std=deviation)
    return embedding


class Content(nn.Module):
    """What an event is about: a product, a URL or a query. The same vectors are the targets h(d)."""

    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        width = settings.embedding
        self.stride = BINS if settings.positional_codes else 0
        self.price = table(PRICE_BUCKETS + 1, width)
        self.text = table(1 + BINS + self.stride * (CODES - 1), width)
        self.unified = table(settings.table_rows, width, settings.id_deviation)
        self.product_projection = nn.Linear(6 * width, width)
        self.url_projection = nn.Linear(2 * width, width)
        self.query_projection = nn.Linear(width, width)
        for projection in (self.product_projection, self.url_projection, self.query_projection):
            nn.init.zeros_(projection.bias)  # it would outweigh the tables, and make all vectors alike

    def products(self, sku: Tensor, category: Tensor, price: Tensor, codes: Tensor, rank: Tensor) -> Tensor:
        parts = [self.price(price), self._text(codes), self._hashed(sku), self._hashed(category)]
        return self.product_projection(torch.cat(parts, dim=1))

    def urls(self, hashes: Tensor) -> Tensor:
        return self.url_projection(self._hashed(hashes))

    def queries(self, codes: Tensor) -> Tensor:
        return self.query_projection(self._text(codes))

    def _hashed(self, hashes: Tensor) -> Tensor:
        """Multi-size unified embedding: every id feature makes two lookups in one shared table."""
        rows = torch.stack([hashes, hashes >> 31], dim=1) % self.unified.num_embeddings
        return self.unified(rows).flatten(1) * (hashes != 0)[:, None]

    def _text(self, codes: Tensor) -> Tensor:
        rows = 1 + codes + self.stride * torch.arange(CODES, device=codes.device)
        rows = rows * (codes >= 0)  # row 0: no text
        return F.embedding_bag(rows, self.text.weight, mode="mean", sparse=self.text.sparse)


class Layer(nn.Module):
    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        hidden, self.settings = settings.hidden, settings
        self.attention_norm, self.mlp_norm = nn.LayerNorm(hidden), nn.LayerNorm(hidden)
        self.qkv, self.out = nn.Linear(hidden, 3 * hidden), nn.Linear(hidden, hidden)
        self.mlp = nn.Sequential(nn.Linear(hidden, 4 * hidden), nn.GELU(), nn.Linear(4 * hidden, hidden))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:  # (tokens, hidden)
        return self.mix(x, self._attend(self.qkv(self.attention_norm(x)), layout))

    def mix(self, x: Tensor, attended: Tensor) -> Tensor:
        """Token by token, so that one compiled graph serves every batch."""
        x = x + self.dropout(self.out(attended))
        return x + self.dropout(self.mlp(self.mlp_norm(x)))

    @torch.no_grad()
    def start_as_average(self) -> None:
        """The output undoes the value projection, so attention first adds about the mean of the earlier events."""
        values = nn.init.orthogonal_(self.qkv.weight.chunk(3)[2])
        self.out.weight.copy_(2 * values.T)

    def _attend(self, qkv: Tensor, layout: Layout) -> Tensor:
        dropout = self.settings.attention_dropout if self.training else 0.0
        rectangles = qkv.index_select(0, layout.slots).split([chunks * length for chunks, length in layout.shapes])
        outputs = []
        for rectangle, (chunks, length) in zip(rectangles, layout.shapes, strict=True):
            parts = rectangle.view(chunks, length, 3, self.settings.heads, -1).unbind(2)
            q, k, v = (part.transpose(1, 2) for part in parts)  # (chunks, heads, length, 64)
            attended = F.scaled_dot_product_attention(q, k, v, dropout_p=dropout, is_causal=True)
            outputs.append(attended.transpose(1, 2).reshape(chunks * length, -1))
        return torch.cat(outputs).index_select(0, layout.real)


class Transformer(nn.Module):
    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(settings) for _ in range(settings.layers))
        cast(Layer, self.layers[0]).start_as_average()
        self.norm = nn.LayerNorm(settings.hidden)

    def compile_layers(self) -> None:
        for layer in self.layers:
            layer.mix = torch.compile(cast(Layer, layer).mix, dynamic=True)  # type: ignore[assignment]

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        for layer in self.layers:
            x = layer(x, layout)
        return self.norm(x)


class Encoder(nn.Module):
    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        width, self.settings = settings.embedding, settings
        self.content = Content(settings)
        self.kind, self.position = table(EVENT_TYPES, width), table(settings.chunk, width)
        self.weekday, self.hour = table(7, width), table(24, width)
        self.elapsed = nn.Linear(2, width, bias=False)
        nn.init.normal_(self.elapsed.weight, std=0.005)  # its inputs reach 9, and would drown the tables
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(settings.dropout)
        self.widen = nn.Linear(width, settings.hidden, bias=False)
        nn.init.orthogonal_(self.widen.weight, gain=max(1, settings.hidden / width) ** 0.5)
        self.transformer = Transformer(settings)

    def forward(self, tokens: Tokens) -> tuple[Tensor, Tensor, Tensor]:
        """Hidden states, and the vectors of the batch's products and URLs, with a zero row first for none."""
        products = F.pad(self.content.products(*tokens.products), (0, 0, 1, 0))
        urls = F.pad(self.content.urls(tokens.urls), (0, 0, 1, 0))
        queries = F.pad(self.content.queries(tokens.queries), (0, 0, 1, 0))
        content = (
            products.index_select(0, tokens.product)
            + urls.index_select(0, tokens.url)
            + queries.index_select(0, tokens.query)
        )
        context = self.kind(tokens.kind) + self.position(tokens.position) + self.elapsed(tokens.elapsed)
        context = context + self.weekday(tokens.weekday) + self.hour(tokens.hour)
        events = self.dropout(self.widen(self.norm(content + context)))
        return self.transformer(events, tokens.layout), products, urls


def encode(encoder: Encoder, sequences: Sequences) -> np.ndarray:
    """One row per client, pooled from the states of the latest events; NaN for a client with none."""
    settings, device = encoder.settings, encoder.kind.weight.device
    starts, lengths = sequences.chunks(settings.chunk, settings.pooled_chunks)
    weights, half = _pooling_weights(sequences, settings), has_bfloat16(device.type)
    vectors = np.zeros((sequences.clients, settings.hidden), np.float32)

    def pool(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tokens = move_data_to_device(pack(sequences, starts[group], lengths[group]).tokens, device)
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            hidden = encoder(tokens)[0].float()
        if settings.pooling == "recent":
            hidden += 1  # so that the vector's length, which a linear model can't read, is also a direction
        events = ranges(starts[group], lengths[group])
        clients, counts = np.unique(sequences.client[events], return_counts=True)
        weighted = hidden * torch.from_numpy(weights[events]).to(device)[:, None]
        pooled = torch.segment_reduce(weighted, "sum", lengths=torch.from_numpy(counts).to(device))
        return clients, pooled.cpu().numpy()

    for clients, pooled in infer(pool, split_by_tokens(lengths, INFERENCE_TOKENS[device.type]), device.type):
        vectors[clients] += pooled
    vectors[np.diff(sequences.offsets) == 0] = np.nan
    return vectors


def _pooling_weights(sequences: Sequences, settings: SequenceSettings) -> np.ndarray:
    """Each event's share in its client's vector."""
    client = sequences.client
    later = sequences.offsets[client + 1] - 1 - np.arange(len(client))
    weights = (later < (1 if settings.pooling == "last" else settings.chunk * settings.pooled_chunks)).astype(float)
    if settings.pooling != "recent":
        return (weights / np.bincount(client, weights)[client]).astype(np.float32)
    # No state knows how long ago its event was, and a mean forgets how much the client did.
    # Here the vector's length grows with both, as the root of the summed weights.
    weights /= 1 + sequences.age_days / HALF_WEIGHT_DAYS
    return (weights / np.sqrt(settings.chunk * np.bincount(client, weights))[client]).astype(np.float32)
