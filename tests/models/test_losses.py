"""Each loss against its equation, transcribed term by term."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.nn import functional as F

from tests.models.histories import PRODUCTS, SMALL, assert_same_loss, histories
from ubp_dagster.models import dcn, macridvae, softmax, twhin
from ubp_dagster.models.encoder import Content, Encoder
from ubp_dagster.models.packing import pack, product_tensors
from ubp_dagster.models.pretraining import Batches, Objectives
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.settings import DcnSettings, MacridSettings

OBJECTIVES = ("next_type", "time_delta", "next_url", "next_item")


def cosine(left, right):
    return left @ right / (left.norm() * right.norm())


def mean(terms):
    return sum(terms) / len(terms)


def cross_entropy(logit, label):
    return -torch.log(torch.sigmoid(logit) if label else 1 - torch.sigmoid(logit))


def sampled_softmax(positive, negatives):
    return -torch.log(positive.exp() / (positive.exp() + sum(logit.exp() for logit in negatives)))


def improved_log_q(positive, negatives, q):
    s = sum(torch.exp(logit - np.log(chance)) for logit, chance in zip(negatives, q, strict=True))
    weight = 1 - positive.exp() / (positive.exp() + s / len(negatives))
    return -weight.detach() * torch.log(positive.exp() / s)


def summed(model, micro_batches):
    losses = [model(batch) for batch in micro_batches]
    return {name: sum(part[name] for part in losses) for name in losses[0]}


def section_2_1_2(model, sequences, url_negatives, item_negatives):
    encoder, terms = model.encoder, {name: [] for name in OBJECTIVES}
    items = encoder.content.products(*product_tensors(sequences.products, np.arange(PRODUCTS)))
    urls = encoder.content.urls(torch.from_numpy(sequences.urls))
    chunks = [(start, length) for start, length in zip(*sequences.chunks(SMALL.chunk), strict=True) if length > 1]
    trained = [sequences.product[start + at] for start, length in chunks for at in range(length)]
    counts = [trained.count(item) + 1 for item in range(PRODUCTS)]
    for start, length in chunks:
        hidden = encoder(pack(sequences, np.array([start]), np.array([length])).tokens)[0]
        for state, following in zip(hidden[:-1], range(start + 1, start + length), strict=True):
            *logits, delta = model.type_and_delta(state)
            chances = torch.stack(logits).softmax(0)
            hours = (sequences.seconds[following] - sequences.seconds[following - 1]) / 3600
            terms["next_type"].append(-chances[sequences.kind[following]].log())
            terms["time_delta"].append((delta - np.log(1 + hours)) ** 2)
            if (p := sequences.url[following]) >= 0:
                s = [cosine(model.url_query[0](state), url) / model.url_query[1].log_tau.exp() for url in urls]
                terms["next_url"].append(sampled_softmax(s[p], [s[d] for d in url_negatives if d != p]))
            if (p := sequences.product[following]) >= 0:
                s = [cosine(model.item_query[0](state), item) / model.item_query[1].log_tau.exp() for item in items]
                others = [d for d in item_negatives if d != p]
                q = [counts[d] / (sum(counts) - counts[p]) for d in others]
                pair = s[p], [s[d] for d in others]
                terms["next_item"].append(improved_log_q(*pair, q) if model.settings.log_q else sampled_softmax(*pair))
    return {name: mean(parts) for name, parts in terms.items()}


@pytest.mark.parametrize(
    ("micro_batch", "most_logits"), [(1000, 1000), (8, 1000), (1000, 20)], ids=["whole", "accumulated", "in pieces"]
)
@pytest.mark.parametrize("log_q", [True, False])
def test_the_encoders_four_losses(micro_batch, most_logits, log_q, monkeypatch):
    monkeypatch.setattr(softmax, "MOST_LOGITS", most_logits)
    settings, sequences = replace(SMALL, micro_batch=micro_batch, log_q=log_q), histories()
    model, batches = Objectives(Encoder(settings)), Batches(sequences, settings, Runtime())
    whole = next(Batches(sequences, replace(SMALL, log_q=log_q), Runtime())(0, np.random.default_rng(0)))
    # A batch numbers its own products and URLs from 1. Their hashes say which they are.
    items = [list(sequences.products.sku).index(sku) for sku in whole.tokens.products[0][whole.items.negatives - 1]]
    urls = [list(sequences.urls).index(url) for url in whole.tokens.urls[whole.urls.negatives - 1]]
    assert (len(urls), len(items)) == (7, 14 if log_q else 7)
    fast, slow = summed(model, batches(0, np.random.default_rng(0))), section_2_1_2(model, sequences, urls, items)
    for name in OBJECTIVES:
        assert_same_loss(model, fast[name], slow[name])


@pytest.mark.parametrize("name", OBJECTIVES)
def test_each_switch_of_table_2_removes_its_loss_alone(name):
    settings = replace(SMALL, **{name: False})
    batch = next(Batches(histories(), settings, Runtime())(0, np.random.default_rng(0)))
    assert set(Objectives(Encoder(settings))(batch)) == set(OBJECTIVES) - {name}


def test_the_encoders_losses_survive_bfloat16():
    model, batch = Objectives(Encoder(SMALL)), next(Batches(histories(), SMALL, Runtime())(0, np.random.default_rng(0)))
    with torch.autocast("cpu", torch.bfloat16):
        half = model(batch)
    sum(half.values()).backward()
    torch.testing.assert_close(half, model(batch), rtol=0.03, atol=0, check_dtype=False)


def test_a_target_that_is_every_negative_costs_nothing():
    queries, vectors, ids = torch.randn(2, 4, requires_grad=True), torch.randn(2, 4), torch.tensor([3, 3])
    losses = softmax.sampled_softmax(queries, vectors, vectors, ids, ids)
    losses = losses + softmax.log_q_softmax(queries, vectors, vectors, ids, ids, torch.ones(2), torch.ones(2), 1.0)
    losses.sum().backward()
    assert not losses.any() and not queries.grad.any()


@pytest.mark.parametrize("item_encoder", [True, False])
def test_twhins_link_loss(item_encoder):
    targets = twhin.Targets(Content(SMALL) if item_encoder else twhin.ItemTable(5, 8), 8)
    model, products = twhin.Twhin(3, targets, dropout=0.0), histories().products
    client, item, relation = torch.tensor([[0, 2, 1, 0, 2], [3, 7, 1, 9, 3], [0, 1, 1, 0, 0]])
    items = targets.items.products(*product_tensors(products, np.arange(PRODUCTS)))

    def logit(i, j):
        similarity = cosine(model.clients.weight[client[i]], items[item[j]] + targets.relations.weight[relation[j]])
        return targets.log_scale.exp() * similarity + targets.bias

    slow = mean([sum(cross_entropy(logit(i, j), i == j) for j in range(5)) for i in range(5)])
    fast = model(twhin.Batch(client, product_tensors(products, item.numpy()), relation))["link"]
    assert_same_loss(model, fast, slow)


def section_2_4(model, ids, sequence):
    """One client's embedding."""
    tables = model.numeric.weight.split(model.ids_per_feature)
    parts = [table[value] for table, value in zip(tables, ids, strict=True)]
    x = x0 = torch.cat([*parts, model.projection(torch.from_numpy(sequence))])
    outputs = []
    for layer, v in enumerate(model.cross_down):
        outputs.append(v.weight @ x)
        if layer < 2:
            x = x0 * (model.cross_up[layer].weight @ outputs[-1] + model.cross_up[layer].bias) + x
    return torch.cat(outputs)


@pytest.mark.parametrize("micro_batch", [6, 4], ids=["whole", "accumulated"])
def test_the_cross_networks_four_losses(micro_batch):
    settings, random = (
        DcnSettings(intervals=4, sub_intervals=2, negatives=5, micro_batch=micro_batch),
        np.random.default_rng(0),
    )
    ids, views = random.integers(9, size=(6, 3)), random.normal(size=(3, 6, 10)).astype(np.float32)
    labels, buyer = random.random((6, 1 + 4 + 2)) < 0.4, np.array([1, 0, 1, 1, 0, 1], bool)
    model = dcn.Dcn(3, 10, 4, 2, settings)
    whole, first, second = ([section_2_4(model, ids[u], view[u]) for u in range(6)] for view in views)
    assert len(whole[0]) == 128
    errors = [list(map(cross_entropy, model.logits(whole[u][None])[0], labels[u])) for u in range(6)]
    s = [[cosine(left, right) / model.temperature.log_tau.exp() for right in second] for left in first]
    slow = {
        "churn": mean([errors[u][0] for u in np.flatnonzero(buyer)]),
        "sku": mean([mean(row[1:5]) for row in errors]),
        "category": mean([mean(row[5:]) for row in errors]),
        "contrastive": mean([sampled_softmax(s[u][u], [s[u][n] for n in range(5) if n != u]) for u in range(6)]),
    }
    fast = summed(model, dcn.Examples(ids, views, labels, buyer).batch(np.arange(6), settings))
    assert fast.keys() == slow.keys()
    for name in slow:
        assert_same_loss(model, fast[name], slow[name])


def test_macridvaes_evidence_bound(monkeypatch):
    settings, met = MacridSettings(concepts=3, width=4, temperature=0.5), [[0, 2, 5], [1], [2, 3, 4, 5]]
    model, noise = macridvae.MacridVae(6, settings).eval(), torch.randn(3, 3, 4)
    monkeypatch.setattr(torch, "randn_like", lambda _: noise)
    c = [torch.stack([cosine(item, m) / 0.5 for m in model.prototypes]).softmax(0) for item in model.items]
    reconstruction, divergence = [], []
    for u, items in enumerate(met):
        scores, kl = [0] * 6, 0
        for k in range(3):
            context = sum(c[i][k] * model.context[i] for i in items) / sum(c[i][k] ** 2 for i in items).sqrt()
            a, b = (context + model.context_bias).chunk(2)
            sigma = settings.prior_deviation * torch.exp(-b / 2)
            z = F.normalize(a, dim=0) + sigma * noise[k, u]
            scores = [score + c[i][k] * torch.exp(cosine(z, model.items[i]) / 0.5) for i, score in enumerate(scores)]
            # The mean has length 1, so its part of the divergence is a constant.
            normal = torch.distributions.Normal
            kl += torch.distributions.kl_divergence(normal(0, sigma), normal(0, settings.prior_deviation)).sum()
        reconstruction.append(-sum(torch.log(scores[i] / sum(scores)) for i in items))
        divergence.append(0.2 * kl)
    client, item = sparse.csr_array([[i in items for i in range(6)] for items in met]).nonzero()
    fast = model(macridvae.Batch(torch.tensor(client).long(), torch.tensor(item).long(), 3, beta=0.2))
    assert_same_loss(model, fast["reconstruction"], mean(reconstruction))
    assert_same_loss(model, fast["divergence"], mean(divergence))
