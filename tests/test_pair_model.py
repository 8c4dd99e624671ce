"""The parts of the `propensity` block and of the heads."""

import numpy as np
import pytest
import torch
from scipy.special import expit

from ubp_dagster.models import heads, propensity
from ubp_dagster.models.neighbours import ExactIndex, ListIndex
from ubp_dagster.models.pairs import Activity, Snapshot, Targets
from ubp_dagster.models.timelines import DECAYS, Timelines

CLIENTS, TARGETS, DAYS = 40, 9, 60


def activity_of(bought):
    """From (clients, targets, days of age)."""
    client, target = np.nonzero(bought.any(2))
    pair, age = np.nonzero(bought[client, target])
    buyer, day = np.nonzero(bought.any(1))
    targets = Targets(np.array([0, 1, 1, 2, 2, 2, 2, 3, 3]), np.zeros((2, TARGETS), int))
    ones = np.ones(len(day), np.float32)
    pairs = Timelines(len(client), pair, age), np.ones(len(age), np.float32)
    return Activity(CLIENTS, targets, [(Timelines(CLIENTS, buyer, day), ones, ones)], client, target, [pairs])


def purchases(seed):
    return np.random.default_rng(seed).random((CLIENTS, TARGETS, DAYS)) < 0.02


def features(snapshot):
    return propensity.features_of(snapshot, snapshot.market(), *np.divmod(np.arange(CLIENTS * TARGETS), TARGETS))


def test_timelines_count_only_days_before_the_origin():
    timelines = Timelines(2, np.array([0, 0, 0, 1]), np.array([1, 5, 9, 2]))
    assert timelines.decayed(3) == pytest.approx(np.array([np.exp(-2 / DECAYS) + np.exp(-6 / DECAYS), 0 * DECAYS]))
    assert timelines.rhythm(3) == pytest.approx(
        np.array([[1, np.log(3), np.log(7), np.log(5), np.log(3 / 4)], [0] * 5])
    )


def test_features_at_an_origin_ignore_its_label_window():
    bought, other = purchases(0), purchases(1)
    other[:, :, 14:] = bought[:, :, 14:]
    assert np.array_equal(features(Snapshot(activity_of(bought), 14)), features(Snapshot(activity_of(other), 14)))
    assert not np.array_equal(features(Snapshot(activity_of(bought), 13)), features(Snapshot(activity_of(other), 13)))


def test_the_factored_logits_are_the_networks_own():
    snapshot = Snapshot(activity_of(purchases(0)), 0)
    rows = torch.from_numpy(features(snapshot)).float()
    network = propensity.PairNetwork(rows.shape[1], 8, origins=1)
    network.centre, network.spread = rows.mean(0), rows.std(0) + 1
    found = np.concatenate(list(propensity.logits(network, snapshot, snapshot.market())))
    assert found.ravel() == pytest.approx(network.logits(rows).detach().numpy(), abs=2e-3)


def test_the_sampling_offsets_restore_the_true_rate():
    bought = purchases(0)
    examples = propensity.examples_of(activity_of(bought), [14], 14, most=200, seed=0)
    odds = examples.labels.sum() / np.exp(examples.offsets[~examples.labels]).sum()
    rate = bought[:, :, :14].any(2).mean()
    assert odds == pytest.approx(rate / (1 - rate), rel=0.25)


def test_a_head_finds_what_its_anchors_miss_and_is_calibrated():
    random = np.random.default_rng(0)
    anchors, profiles = random.normal(size=(8000, 1)), random.normal(size=(8000, 10)).astype(np.float32)
    truth = expit(anchors[:, 0] + profiles[:, 3] - 1)
    head = heads.Head.fit("logit", anchors, profiles, (random.random(8000) < truth) * 1.0, np.arange(8000) % 5)
    assert np.abs(head(anchors, profiles) - truth).mean() < 0.02


def test_calibration_undoes_a_shift_and_a_slope():
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 50))
    bought = random.random(logits.shape) < expit(0.5 * logits - 3)
    assert heads.calibration(logits, bought) == pytest.approx((-3, 0.5), abs=0.03)


def test_the_list_index_finds_nearly_all_true_neighbours():
    random = np.random.default_rng(0)
    rows = (random.normal(size=(5000, 6)) @ random.normal(size=(6, 32))).astype(np.float16)
    exact = ExactIndex(rows)
    true, found = (index.search(exact.vectors[:200], 10)[1] for index in (exact, ListIndex.build(rows)))
    assert np.mean([np.isin(a, b).mean() for a, b in zip(true, found, strict=True)]) >= 0.95
