"""Models find the structure that was planted in their data."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy import optimize, sparse
from sklearn.metrics import adjusted_rand_score

from tests.models.histories import histories, timed
from ubp_dagster.models import dcn, macridvae, prone
from ubp_dagster.models.encoder import encode
from ubp_dagster.models.factorization import kmeans, nearest, unit
from ubp_dagster.models.fold_in import fold_in
from ubp_dagster.models.pretraining import pretrain
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.sequences import Products
from ubp_dagster.models.settings import MacridSettings, ProneSettings, Scale, SequenceSettings
from ubp_dagster.models.text import TextCoder


def agreement(vectors, groups):
    return adjusted_rand_score(groups, nearest(vectors, kmeans(vectors, len(set(groups)), 0, starts=5)))


def test_a_short_run_of_the_encoder_recovers_tastes():
    """Four in five purchases come from the client's own quarter of 400 items, which no name or price gives away."""
    random, taste = np.random.default_rng(0), np.arange(300) % 4
    own = np.where(random.random((300, 30)) < 0.8, taste[:, None], random.integers(4, size=(300, 30))).ravel()
    none, nothing = np.full(9000, -1), np.zeros(400, int)
    products = Products(random.integers(1, 1 << 62, 400), nothing, nothing, np.full((400, 16), -1), nothing)
    sequences = replace(histories([30] * 300), kind=none + 1, product=own + 4 * random.integers(100, size=9000),
                        url=none, query=none, products=products, seconds=np.arange(9000), cutoff=9000)  # fmt: skip
    settings = SequenceSettings().sized(Scale("auto", 9000, 300))
    trained, untrained = (
        agreement(unit(encode(pretrain(sequences, chosen, Runtime(quiet=True)), sequences)), taste)
        for chosen in (settings, replace(settings, steps=0))
    )
    assert trained > 0.9 and untrained < 0.5


def test_prone_recovers_communities_and_propagation_sharpens_them():
    random, community = np.random.default_rng(0), np.arange(400) % 4
    edges = np.triu(random.random((400, 400)) < np.where(community[:, None] == community, 0.12, 0.012), 1)
    graph = sparse.csr_array(edges | edges.T, dtype=np.float32)
    vectors = prone.node_vectors(graph, ProneSettings(width=8), 0)
    assert agreement(vectors, community) > 0.95

    def contrast(vectors):
        cosines, together = vectors @ vectors.T, community[:, None] == community
        return cosines[together].mean() - cosines[~together].mean()

    assert contrast(vectors) > contrast(prone.factorize(graph, 8, 0)) + 0.05


def test_sessions_end_after_a_day_need_three_events_and_are_cut_in_hundreds_from_the_end():
    day = 86_400
    session = prone.sessions(timed([0, 1, day, 2 * day, 2 * day + 1], 2 * day + 2 + np.arange(205), np.arange(102)))
    runs = np.split(session, np.flatnonzero(np.diff(session)) + 1)
    assert [len(run) if run[0] >= 0 else -len(run) for run in runs] == [3, -2, 5, 100, 100, -2, 100]


def test_co_occurrence_counts_the_sessions_that_hold_both():
    session, things = np.array([[0, 0, 0, 1, 1, 1, -1, -1], [5, 5, 7, 5, 7, 9, 5, 9]])
    graph = prone.co_occurrence(session, things, np.array([5, 7, 9]))
    assert graph.toarray().tolist() == [[0, 2, 1], [2, 0, 1], [1, 1, 0]]


def test_macridvae_recovers_concepts_and_the_tastes_within_them():
    """A client shops in two of three concepts, and in each likes one of two styles."""
    random, concept, style = np.random.default_rng(0), np.arange(60) // 20, np.arange(60) % 2
    taste, absent = random.integers(2, size=(600, 3)), random.integers(3, size=600)
    chance = np.where(taste[:, concept] == style, 0.6, 0.15) * (absent[:, None] != concept)
    interactions = sparse.csr_array(random.random(chance.shape) < chance, dtype=np.float32)
    model = macridvae.MacridVae(60, MacridSettings(steps=300, batch=100, concepts=3, width=8, learning_rate=1e-2))
    macridvae.fit(model, interactions, Runtime(quiet=True))
    found = model.concepts().argmax(1).numpy()
    assert adjusted_rand_score(concept, found) > 0.9
    vectors = macridvae.embed(model, interactions).reshape(600, 3, 8)
    for planted in range(3):
        own, shopping = np.bincount(found[concept == planted]).argmax(), absent != planted
        assert agreement(vectors[shopping, own], taste[shopping, planted]) > 0.6


@pytest.mark.parametrize("on_sphere", [True, False])
def test_folding_in_nearly_reaches_the_least_loss(on_sphere):
    random = np.random.default_rng(0)
    targets = unit(random.normal(size=(40, 6))).astype(np.float32)
    links = sparse.csr_array((targets[:, 0] > 0.3) * random.integers(1, 4, (1, 40)))

    def loss(u):
        u = 3 * unit(u) if on_sphere else u
        pull = np.average(np.logaddexp(0, 1 - targets @ u), weights=links.toarray()[0])
        return pull + 5 * np.logaddexp(0, targets @ u - 1).mean()

    start = (links @ targets)[0]
    found = fold_in(links, targets, targets, per_positive=5, bias=-1, radius=3, on_sphere=on_sphere)[0]
    least = optimize.minimize(loss, start).fun
    assert loss(found) - least < 0.05 * (loss(3 * unit(start)) - least)


def test_piecewise_encoding_finds_the_quantile_interval_and_the_part_of_it():
    edges = dcn.quantile_edges(np.array([[0.0], [8], [16], [100], [500], [np.nan]]), intervals=4)
    assert edges.tolist() == [[0, 8, 16, 100, 500]]
    values = np.array([-5, 0, 5, 9, 15, 99, 101, 400, 9999, np.nan])[:, None]
    assert dcn.interval_ids(values, edges, sub_intervals=2)[:, 0].tolist() == [0, 0, 1, 2, 3, 5, 6, 7, 7, 8]


def test_codes_keep_what_a_name_is_about_and_printed_codes_are_kept():
    colours, things = ("red", "blue", "green", "white"), ("teapot", "umbrella", "candlestick", "doormat", "lantern")
    names = [f"{colour} {thing} no. {number}" for thing in things for colour in colours for number in range(30)]
    coder = TextCoder.fit(pa.array(names))
    decoded = coder.codebooks[np.arange(16), coder.codes(pa.array(names))].reshape(600, -1)
    assert np.sum(decoded * coder.vectors(pa.array(names)), axis=1).min() > 0.95
    assert agreement(decoded, np.arange(600) // 120) > 0.95
    assert (coder.codes(pa.array([None], pa.string())) == -1).all()
    assert coder.codes(pa.array([str(np.arange(16) * 17)])).tolist() == [list(range(0, 256, 17))]
