"""`--size paper` is the published configuration, and a micro-batch of each model trains at that size."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import sparse

from tests.models.histories import histories
from ubp_dagster.models import dcn, macridvae, twhin
from ubp_dagster.models.encoder import Content
from ubp_dagster.models.pretraining import pretrain
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.settings import DcnSettings, MacridSettings, Scale, SequenceSettings, TwhinSettings
from ubp_dagster.models.training import weights

PAPER = Scale("paper", examples=1000, clients=100)
PUBLISHED = {
    SequenceSettings: {"layers": 20, "hidden": 1024, "embedding": 256, "table_rows": 524_288, "chunk": 256,
                       "dropout": 0.1, "attention_dropout": 0.1, "negatives": 8192, "steps": 10_000, "batch": 8192,
                       "pooling": "last", "pooled_chunks": 1, "positional_codes": False, "log_q": True,
                       "id_learning_rate": 0.0},
    TwhinSettings: {"width": 256, "batch": 4096, "learning_rate": 1e-3, "dropout": 0.3, "other_clients": 500_000,
                    "item_rows": 1_000_000},
    DcnSettings: {"intervals": 64, "sub_intervals": 32, "negatives": 8192, "masked_share": 0.3, "steps": 25_000,
                  "batch": 16_384, "numeric_learning_rate": 2e-4, "cross_learning_rate": 5e-4, "learning_rate": 1e-3,
                  "contrastive_weight": 1.0, "churn_weight": 1.0, "input_dropout": 0.0},
    MacridSettings: {"concepts": 10, "width": 32},
}  # fmt: skip


@pytest.mark.parametrize("gpu", [False, True])
@pytest.mark.parametrize("kind", PUBLISHED)
def test_the_published_numbers_hold_for_any_data_and_device(kind, gpu):
    expected = PUBLISHED[kind] | {"clip": 1.0, "weight_decay": 0.0, "cool_down": False}
    settings = asdict(kind().sized(replace(PAPER, gpu=gpu)))
    assert {name: settings[name] for name in expected} == expected


def assert_learns(fit):
    """`fit` sees the same examples at every step."""
    losses = []
    fit(Runtime(report=lambda step, values: losses.append(values["loss"]), quiet=True))
    assert losses[-1] < losses[0]


@pytest.mark.slow
def test_a_micro_batch_of_the_encoder_trains():
    settings = SequenceSettings().sized(PAPER)
    sequences = histories([settings.chunk] * (settings.micro_batch // settings.chunk))
    before, after = (weights(pretrain(sequences, replace(settings, steps=steps), Runtime())) for steps in (0, 1))
    moves = [np.abs(after[name] - before[name]).max() for name in before]
    assert moves == pytest.approx([1e-5] * len(moves), rel=0.05)  # Adam's first step is as long as its rate


@pytest.mark.slow
def test_a_batch_of_twhin_trains():
    settings, sequences = replace(TwhinSettings().sized(PAPER), steps=4), histories([4] * 2700)
    graph, targets = twhin.graph_of(sequences, settings), twhin.Targets(Content(SequenceSettings()), 256)
    assert graph.num_edges >= settings.batch
    assert_learns(lambda runtime: twhin.fit(graph, sequences.products, targets, settings, runtime))


@pytest.mark.slow
def test_a_micro_batch_of_the_cross_network_trains():
    settings, random = replace(DcnSettings().sized(PAPER), steps=2), np.random.default_rng(0)
    clients, model = settings.micro_batch, dcn.Dcn(389, 1024, 100, 100, settings)
    examples = dcn.Examples(
        random.integers(model.ids_per_feature, size=(clients, 389)),
        random.normal(size=(3, clients, 1024)).astype(np.float16),
        random.random((clients, 201)) < 0.1,
        np.ones(clients, bool),
    )
    assert_learns(lambda runtime: dcn.fit(model, examples, runtime))


@pytest.mark.slow
def test_a_batch_of_macridvae_trains():
    settings = replace(MacridSettings().sized(PAPER), steps=3)
    shape = (settings.batch, settings.vocabulary)
    interactions = sparse.random_array(shape, density=1e-3, format="csr", dtype=np.float32, rng=0)
    model = macridvae.MacridVae(settings.vocabulary, settings)
    assert_learns(lambda runtime: macridvae.fit(model, interactions, runtime))
