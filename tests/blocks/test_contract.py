"""What every registered block promises. A new block inherits these tests from the registry."""

import random
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from tests.blocks.shop import BUY, MIDNIGHT, SEARCH, VISIT, Shop, event, generate, goods
from ubp_dagster.blocks import running
from ubp_dagster.blocks.registry import BLOCKS
from ubp_dagster.models.fusion import Scaler
from ubp_dagster.source import KINDS, REFUND
from ubp_dagster.state import load_state, save_state

pytestmark = pytest.mark.parametrize("name", BLOCKS)
TWIN = 1000


def assert_usable(name, rows, clients, fitted_on=None):
    """NaN means unknown, so it is after scaling that every value is finite."""
    assert rows.values.dtype == np.float32
    assert rows.values.ndim == 2 and len(rows.values) == clients
    assert not np.isinf(rows.values).any()
    assert len(rows.columns) in (0, rows.values.shape[1])
    for style in ("standard", "uec") if rows.values.size else ():
        scaler = Scaler.fit((fitted_on or rows).values, BLOCKS[name].form, style)
        assert np.isfinite(scaler(rows.values).astype(np.float16)).all()


def assert_usable_or_left_out(name, shop):
    rows, reason = shop.rows(name), shop.state(name).get(running.LEFT_OUT)
    assert_usable(name, rows, shop.history.clients)
    assert bool(reason) == (rows.values.shape[1] == 0)
    return reason


def assert_same_vectors(left, right):
    """A matrix product of another shape rounds differently."""
    np.testing.assert_allclose(left, right, rtol=1e-3, atol=1e-4)


def test_gives_each_client_a_usable_row(generated_shop, name):
    rows = generated_shop.rows(name)
    assert_usable(name, rows, generated_shop.history.clients)
    assert len(np.unique(np.nan_to_num(rows.values), axis=0)) > len(rows.values) / 2
    if BLOCKS[name].has_named_columns:
        assert len(rows.columns) == rows.values.shape[1] and all(rows.columns.values())


@pytest.fixture(scope="module")
def strangers(generated_shop):
    return generated_shop.reading(generate(seed=1, clients=6, prefix="new"))


def test_embeds_items_pages_and_queries_that_it_never_saw(generated_shop, strangers, name):
    rows, known = generated_shop.embed(name, strangers), generated_shop.rows(name)
    assert rows.values.shape[1] == known.values.shape[1] and rows.columns == known.columns
    assert_usable(name, rows, 6, fitted_on=known)


@pytest.fixture(scope="module")
def silent(generated_shop):
    return generated_shop.reading([], listed=np.array([7, 8]))


def test_embeds_listed_clients_who_have_no_events_at_all(generated_shop, silent, name):
    assert_usable(name, generated_shop.embed(name, silent), 2, fitted_on=generated_shop.rows(name))


@pytest.fixture(
    scope="module",
    params=[(BUY,), (VISIT,), (SEARCH,), KINDS[1:], (BUY, REFUND, VISIT)],
    ids=["purchases alone", "visits alone", "searches alone", "no purchases", "no carts or searches"],
)
def partial_shop(request):
    return Shop([row for row in generate(clients=24) if row["kind"] in request.param])


def test_does_without_an_empty_event_type_or_is_left_out(partial_shop, name):
    kinds, reason = {row["kind"] for row in partial_shop.events}, assert_usable_or_left_out(name, partial_shop)
    if kinds.isdisjoint(BLOCKS[name].needs):
        assert BLOCKS[name].needs[0] in reason
    elif BUY in kinds:  # without purchases there are no targets either
        assert not reason


@pytest.fixture(scope="module")
def ten_clients():
    return Shop(generate(seed=2, clients=10))


def test_fits_on_ten_clients(ten_clients, name):
    assert not assert_usable_or_left_out(name, ten_clients)


@pytest.fixture(scope="module", params=["one event", "nothing but clients and times"])
def bare_shop(request):
    if request.param == "one event":
        return Shop([event(1, MIDNIGHT - timedelta(20), BUY, **goods(0)[1])])
    return Shop([event(row["client"], row["ts"], row["kind"]) for row in generate(clients=10)])


def test_fits_or_says_why_not_on_next_to_no_data(bare_shop, name):
    assert_usable_or_left_out(name, bare_shop)


def test_embeds_the_same_after_save_and_load(generated_shop, name, tmp_path):
    save_state(generated_shop.state(name), tmp_path)
    loaded = running.embedder(name, load_state(tmp_path))(generated_shop.history)
    assert loaded.values.tobytes() == generated_shop.rows(name).values.tobytes()
    assert loaded.columns == generated_shop.rows(name).columns


@pytest.fixture(scope="module")
def shuffled(generated_shop):
    return Shop(random.Random(0).sample(generated_shop.events, len(generated_shop.events)))


def test_same_seed_gives_the_same_bytes_in_any_row_order(generated_shop, shuffled, name):
    assert shuffled.rows(name).values.tobytes() == generated_shop.rows(name).values.tobytes()


@pytest.fixture(scope="module")
def with_a_future(generated_shop):
    """New clients and items, other prices and names for the old items, and a purchase on the stroke of the cutoff."""
    end = MIDNIGHT + timedelta(161)
    future = generate(seed=3, clients=50, end=end) + generate(seed=4, clients=5, prefix="new", end=end)
    return Shop([*generated_shop.events, *future, event(0, MIDNIGHT, BUY, **goods(0)[1])])


def test_events_at_or_after_the_cutoff_change_nothing(generated_shop, with_a_future, name):
    assert with_a_future.rows(name).values.tobytes() == generated_shop.rows(name).values.tobytes()


@pytest.fixture(scope="module")
def regrouped(generated_shop):
    """The client with the most events, and histories that hold a copy of them: alone, and among strangers."""
    clients = [row["client"] for row in generated_shop.events]
    busiest = max(set(clients), key=clients.count)
    copy = [row | {"client": TWIN} for row in generated_shop.events if row["client"] == busiest]
    crowd = generate(seed=5, clients=8) + generate(seed=6, clients=4, prefix="new")
    return busiest, [generated_shop.reading(copy), generated_shop.reading(crowd + copy)]


def test_one_history_gives_one_vector_alone_or_in_any_batch(generated_shop, regrouped, name):
    (busiest, histories), rows = regrouped, generated_shop.rows(name).values
    for history in histories:
        assert_same_vectors(generated_shop.embed(name, history).values[-1], rows[busiest])
    some = np.arange(1, len(rows), 3)
    assert_same_vectors(generated_shop.embed(name, replace(generated_shop.history, rows=some)).values, rows[some])
