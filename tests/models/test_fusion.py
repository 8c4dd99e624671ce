"""How the balanced fusion treats a block."""

import numpy as np
import pytest

from ubp_dagster.models.fusion import BALANCED_NORM, Scaler


def balanced(rows):
    return Scaler.fit(rows, "learned", "balanced").weighted(rows, 1)


def squared_lengths(rows):
    return np.square(balanced(rows)(rows)).sum(1)


@pytest.fixture
def rows():
    return np.random.default_rng(0).normal(size=(5000, 20)).astype(np.float32)


def test_a_block_of_ordinary_rows_keeps_nearly_all_its_variance(rows):
    assert squared_lengths(rows).mean() == pytest.approx(BALANCED_NORM**2 * 10 / 11, rel=0.02)


def test_a_few_long_rows_do_not_make_up_the_block_and_keep_their_order(rows):
    rows[:25] *= (np.linspace(20, 100, 25) / np.linalg.norm(rows[:25], axis=1))[:, None]
    assert np.square(rows[:25]).sum() > np.square(rows[25:]).sum()
    lengths = squared_lengths(rows)
    assert lengths[:25].sum() < 0.1 * lengths.sum()
    assert (np.diff(lengths[:25]) > 0).all() and lengths[:25].min() > lengths[25:].max()


def test_a_block_in_which_most_clients_are_alike_still_shows_the_others(rows):
    rows[100:] = 0
    assert squared_lengths(rows)[:100].min() > 0.25 * BALANCED_NORM**2
