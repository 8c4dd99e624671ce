"""Small random histories, as arrays."""

from dataclasses import replace

import numpy as np
import torch

from ubp_dagster.models.sequences import Products, Sequences
from ubp_dagster.models.settings import SequenceSettings

SMALL = SequenceSettings(steps=6, batch=6, learning_rate=1e-2, warmup_steps=2, layers=2, hidden=16, embedding=8,
                         table_rows=64, chunk=16, dropout=0.0, attention_dropout=0.0, negatives=7)  # fmt: skip
PRODUCTS, URLS, QUERIES = 12, 6, 4


def histories(lengths=(9, 1, 14, 0, 3, 6, 2, 16), seed=0):
    """Few products and URLs, so that a positive is often among the negatives."""
    random, events = np.random.default_rng(seed), sum(lengths)
    kind = random.integers(5, size=events)

    def references(chosen, count):
        return np.where(chosen, random.integers(count, size=events), -1)

    def hashes(count):
        return random.integers(1, 1 << 62, count)

    return Sequences(
        offsets=np.cumsum([0, *lengths]),
        kind=kind,
        seconds=1_700_000_000 + np.cumsum(random.choice([0, 60, 4000, 200_000], events)),
        product=references(kind < 3, PRODUCTS),
        url=references(kind == 3, URLS),
        query=references(kind == 4, QUERIES),
        products=Products(
            hashes(PRODUCTS),
            hashes(PRODUCTS),
            random.integers(101, size=PRODUCTS),
            random.integers(256, size=(PRODUCTS, 16)),
            np.arange(PRODUCTS),
        ),
        urls=hashes(URLS),
        queries=random.integers(256, size=(QUERIES, 16)),
        cutoff=1_720_000_000,
    )


def timed(*clients):
    """Histories with the given seconds, a list per client."""
    return replace(histories([len(seconds) for seconds in clients]), seconds=np.concatenate(clients))


def gradients(model, loss):
    parameters = dict(model.named_parameters())
    found = torch.autograd.grad(loss, list(parameters.values()), retain_graph=True, materialize_grads=True)
    return {name: gradient.to_dense() for name, gradient in zip(parameters, found, strict=True)}


def assert_same_loss(model, fast, slow):
    """In value, and in its gradient for every parameter."""
    torch.testing.assert_close(fast, slow.to(fast.dtype), rtol=1e-4, atol=1e-6)
    found, expected = gradients(model, fast), gradients(model, slow)
    largest = max(float(gradient.abs().max()) for gradient in expected.values())
    assert largest > 0
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=2e-5 * largest)
