"""The deep cross network learns the last horizon from what was known before it."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from tests.blocks.shop import BUY, HORIZON, MIDNIGHT, Shop, event, generate, goods
from ubp_dagster.assets.blocks import model
from ubp_dagster.blocks import running
from ubp_dagster.config import Config
from ubp_dagster.models import dcn

START = MIDNIGHT - timedelta(HORIZON)  # of the label window
INPUTS = ("early_window_features", "early_cluster_features", "early_sequence")


def examples_of(fitting):
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dcn, "fit", lambda model, examples, runtime: seen.append(examples))
        running.fit("dcn", fitting)
    return seen[0]


def same_inputs(left, right):
    return all(np.array_equal(getattr(left, part), getattr(right, part)) for part in ("ids", "views", "buyer"))


@pytest.fixture(scope="module")
def shops():
    """Two shops that differ only in the label window. In the second, client 0 buys at its first instant."""
    before = [row for row in generate() if row["ts"] < START]
    endings = [[row for row in generate(seed) if row["ts"] >= START and row["client"] != 0] for seed in (0, 1)]
    endings[1].append(event(0, START, BUY, **goods(0)[1]))
    return [Shop(before + ending, listed=np.arange(40)) for ending in endings]


def test_the_label_window_changes_the_labels_and_no_input(shops):
    first, second = (examples_of(shop.fitting("dcn")) for shop in shops)
    assert same_inputs(first, second)
    assert not np.array_equal(first.labels, second.labels)


@pytest.mark.parametrize("leak", [*INPUTS, "masked views"])
def test_a_planted_leak_shows_in_the_inputs(shops, leak):
    def leaking(shop):
        fitting = shop.fitting("dcn")
        if leak == "masked views":
            return replace(fitting, early=shop.history.under(fitting.early.catalog))
        seen = np.where(np.isnan(fitting.tables[leak]), np.nan, shop.embed(leak, shop.history).values)
        return replace(fitting, tables=fitting.tables | {leak: seen})

    assert not same_inputs(*(examples_of(leaking(shop)) for shop in shops))


def test_the_labels_are_the_last_horizons_purchases(shops):
    shop = shops[1]
    targets, expected = shop.early.history.catalog.targets, []
    for client in sorted({row["client"] for row in shop.events if row["ts"] < START and row["kind"] != "refund"}):
        buys = [row for row in shop.events if (row["client"], row["kind"]) == (client, BUY) and row["ts"] >= START]
        # An item's category is the last one that the history gives it.
        categories = dict(
            zip(*shop.history.catalog.items.select(["item", "category"]).to_pydict().values(), strict=True)
        )
        expected.append(
            [not buys]
            + [any(buy["item"] == sku for buy in buys) for sku in targets["sku"]["ids"]]
            + [any(categories[buy["item"]] == name for buy in buys) for name in targets["category"]["ids"]]
        )
    assert examples_of(shop.fitting("dcn")).labels.tolist() == expected


def test_its_asset_takes_every_input_but_the_labels_from_a_horizon_earlier():
    lags = {role: step.lag for role, step in model(Config(), "dcn").inputs.items()}
    assert {role for role, lag in lags.items() if lag != 1} == {"history", "catalog"}
    assert {f"{kind}:{name}" for kind in ("state", "rows") for name in INPUTS} <= lags.keys()


def test_at_the_cutoff_it_reads_the_whole_history_with_the_early_encoder_clusters_and_lists(
    generated_shop, monkeypatch
):
    shop, state, seen = generated_shop, generated_shop.state("dcn"), []
    monkeypatch.setattr(dcn, "embed", lambda model, ids, sequence: seen.append((ids, sequence)))
    shop.embed("dcn", shop.history)

    def inputs(names, history):
        *features, sequence = (shop.embed(name, history).values for name in names)
        ids = dcn.interval_ids(np.hstack(features), state["edges"], state["settings"]["sub_intervals"])
        return ids, np.nan_to_num(sequence)

    def given(names, history):
        return all(map(np.array_equal, seen[0], inputs(names, history)))

    early = shop.history.under(shop.early.history.catalog)
    assert given(INPUTS, early)
    assert not given(INPUTS, shop.early.history)
    assert not given(INPUTS, early.under(replace(early.catalog, targets=shop.history.catalog.targets)))
    assert not given((INPUTS[0], "cluster_features", INPUTS[2]), early)
    assert not given((*INPUTS[:2], "sequence"), early)
