"""Packs chunks of events into batches that have no padding outside attention."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ubp_dagster.models.ragged import ranges
from ubp_dagster.models.sequences import Products, Sequences


class Layout(NamedTuple):
    """How packed tokens form rectangles for attention: chunks of similar length are padded to one."""

    slots: Tensor  # the token in each padded place
    real: Tensor  # each token's place
    shapes: tuple[tuple[int, int], ...]  # (chunks, length) of each rectangle


class Tokens(NamedTuple):
    """Chunks end to end. `product`, `url` and `query` index this batch's distinct ones from 1; 0 is none."""

    kind: Tensor
    position: Tensor
    weekday: Tensor
    hour: Tensor
    elapsed: Tensor
    product: Tensor
    url: Tensor
    query: Tensor
    products: tuple[Tensor, ...]
    urls: Tensor
    queries: Tensor
    layout: Layout


class Packed(NamedTuple):
    tokens: Tokens
    products: np.ndarray  # the distinct rows, from -1, so that searchsorted gives a batch's index
    urls: np.ndarray


NONE = np.empty(0, np.int64)


def pack(
    sequences: Sequences, starts: np.ndarray, lengths: np.ndarray, products: np.ndarray = NONE, urls: np.ndarray = NONE
) -> Packed:
    """`products` and `urls` are further rows to encode with the batch, such as negatives."""
    events = ranges(starts, lengths)
    product, products = _distinct(sequences.product[events], products)
    url, urls = _distinct(sequences.url[events], urls)
    query, queries = _distinct(sequences.query[events], NONE)
    hours = sequences.seconds[events] // 3600
    tokens = Tokens(
        kind=torch.from_numpy(sequences.kind[events].astype(np.int64)),
        position=torch.from_numpy(events - np.repeat(starts, lengths)),
        weekday=torch.from_numpy((hours // 24 + 3) % 7),  # 1970-01-01 was a Thursday
        hour=torch.from_numpy(hours % 24),
        elapsed=torch.from_numpy(sequences.elapsed[events]),
        product=product,
        url=url,
        query=query,
        products=product_tensors(sequences.products, products[1:]),
        urls=torch.from_numpy(sequences.urls[urls[1:]]),
        queries=torch.from_numpy(sequences.queries[queries[1:]].astype(np.int64)),
        layout=_layout(lengths),
    )
    return Packed(tokens, products, urls)


def product_tensors(products: Products, rows: np.ndarray) -> tuple[Tensor, ...]:
    return tuple(torch.from_numpy(column[rows].astype(np.int64)) for column in products)


def split_by_tokens(lengths: np.ndarray, tokens: int) -> list[np.ndarray]:
    """Consecutive chunks in groups of about `tokens`."""
    group = (np.cumsum(lengths) - lengths) // tokens
    return np.split(np.arange(len(lengths)), np.flatnonzero(np.diff(group)) + 1) if len(lengths) else []


def _distinct(references: np.ndarray, more: np.ndarray) -> tuple[Tensor, np.ndarray]:
    rows, index = np.unique(np.concatenate([references, more, [-1]]), return_inverse=True)
    return torch.from_numpy(index[: len(references)]), rows


def _layout(lengths: np.ndarray) -> Layout:
    starts, sizes = np.cumsum(lengths) - lengths, np.ceil(np.log2(np.maximum(lengths, 4)))
    slots, shapes, real, used = [], [], np.empty(lengths.sum(), np.int64), 0
    for size in np.unique(sizes):
        start, length = starts[sizes == size, None], lengths[sizes == size, None]
        places = np.arange(length.max())
        # Padding repeats the chunk's last token. It comes after the real ones, so causal attention never reads it.
        rectangle = start + np.minimum(places, length - 1)
        real[rectangle[places < length]] = used + np.flatnonzero(places < length)
        slots.append(rectangle.ravel())
        shapes.append((len(start), len(places)))
        used += rectangle.size
    return Layout(torch.from_numpy(np.concatenate(slots)), torch.from_numpy(real), tuple(shapes))
