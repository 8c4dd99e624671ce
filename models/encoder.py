"""The sequential encoder of "Blending Sequential Embeddings, Graphs, and Engineered Features", section 2.1.1."""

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

EVENT_TYPES = 5
HALF_WEIGHT_DAYS = 60
INFERENCE_TOKENS = {"cpu": 2048, "cuda": 65_536}  # few enough for a CPU's cache, and enough to fill a GPU


def table(rows: int, width: int) -> nn.Embedding:
    """Large tables get sparse updates: a dense step would touch every row to change a few."""
    embedding = nn.Embedding(rows, width, sparse=rows * width >= 1 << 22)
    nn.init.normal_(embedding.weight, std=0.02)
    return embedding


class Content(nn.Module):
    """What an event is about: a product, a URL or a query. The same vectors are the targets h(d)."""

    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        width = settings.embedding
        self.stride = BINS if settings.positional_codes else 0
        self.price = table(PRICE_BUCKETS + 1, width)
        self.text = table(1 + BINS + self.stride * (CODES - 1), width)
        self.unified = table(settings.table_rows, width)
        self.product_projection = nn.Linear(6 * width, width)
        self.url_projection = nn.Linear(2 * width, width)
        self.query_projection = nn.Linear(width, width)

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
        return self.unified(rows).flatten(1)

    def _text(self, codes: Tensor) -> Tensor:
        rows = 1 + codes + self.stride * torch.arange(CODES, device=codes.device)
        return F.embedding_bag(
            rows * (codes >= 0), self.text.weight, mode="mean", sparse=self.text.sparse
        )  # row 0: no text


class Layer(nn.Module):
    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        hidden, self.settings = settings.hidden, settings
        self.attention_norm, self.mlp_norm = nn.LayerNorm(hidden), nn.LayerNorm(hidden)
        self.qkv, self.out = nn.Linear(hidden, 3 * hidden), nn.Linear(hidden, hidden)
        self.mlp = nn.Sequential(nn.Linear(hidden, 4 * hidden), nn.GELU(), nn.Linear(4 * hidden, hidden))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:  # (tokens, hidden)
        x = x + self.dropout(self.out(self._attend(self.qkv(self.attention_norm(x)), layout)))
        return x + self.dropout(self.mlp(self.mlp_norm(x)))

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
        self.norm = nn.LayerNorm(settings.hidden)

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
        self.widen = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, settings.hidden), nn.Dropout(settings.dropout))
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
        return self.transformer(self.widen(content + context), tokens.layout), products, urls


@torch.inference_mode()
def encode(encoder: Encoder, sequences: Sequences) -> np.ndarray:
    """One row per client, from the latest chunk of events; NaN for a client with none."""
    settings, device = encoder.settings, encoder.kind.weight.device
    starts, lengths = sequences.chunks(settings.chunk, most=1)
    vectors = np.full((sequences.clients, settings.hidden), np.nan, np.float32)
    half = has_bfloat16(device.type)
    for group in split_by_tokens(lengths, INFERENCE_TOKENS[device.type]):
        tokens = move_data_to_device(pack(sequences, starts[group], lengths[group]).tokens, device)
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            hidden = encoder(tokens)[0].float()
        weights = _pooling_weights(sequences, starts[group], lengths[group], settings)
        weighted = hidden * torch.from_numpy(weights).to(device, torch.float32)[:, None]
        pooled = torch.segment_reduce(weighted, "sum", lengths=torch.from_numpy(lengths[group]).to(device))
        vectors[sequences.client[starts[group]]] = pooled.cpu().numpy()
    return vectors


def _pooling_weights(
    sequences: Sequences, starts: np.ndarray, lengths: np.ndarray, settings: SequenceSettings
) -> np.ndarray:
    events, chunk = ranges(starts, lengths), np.repeat(np.arange(len(starts)), lengths)
    if settings.pooling == "last":
        return events == (starts + lengths - 1)[chunk]
    if settings.pooling == "mean":
        return 1 / lengths[chunk]
    # No state knows how long ago its event was, and a mean forgets how much the client did.
    # Here the vector's length grows with both, as the root of the summed weights.
    weights = 1 / (1 + sequences.age_days[events] / HALF_WEIGHT_DAYS)
    return weights / np.sqrt(settings.chunk * np.bincount(chunk, weights))[chunk]
