"""Each gives finite profiles from every block that can be built, or a clear refusal."""

import numpy as np
import pandas as pd
import pytest

from tests.shops import QUICK
from ubp_dagster import api
from ubp_dagster.blocks.registry import BLOCKS
from ubp_dagster.home import Home


def busiest(log, clients):
    return log[log.client_id.isin(log[log.event == "product_buy"].client_id.value_counts().index[:clients])]


def buys(log):
    return log[log.event == "product_buy"]


SHOPS = {
    "one client": lambda log: busiest(log, 1),
    "one event": lambda log: buys(log).head(1),
    "one item": lambda log: buys(log).assign(sku="s1", name="mug", category="mugs", price=3.0),
    "every time equal": lambda log: busiest(log, 10).assign(timestamp=pd.Timestamp("2024-01-05 10:00")),
    "visits only": lambda log: busiest(log, 10).query("event == 'page_visit'"),
    "orders with no item": lambda log: buys(log)[["client_id", "timestamp", "price"]],
}


@pytest.mark.parametrize("shop", SHOPS)
def test_every_block_copes(log, tmp_path, shop):
    options = {"blocks": list(BLOCKS), "set": {"fusion.choose": True}, "size": "tiny", "quiet": True}
    profiles = api.run(SHOPS[shop](log), tmp_path / "out", evaluate=False, **options)
    assert profiles.embeddings.size and np.isfinite(profiles.embeddings).all()
    assert {block["name"] for block in profiles.manifest["blocks"]} | profiles.manifest["left_out"].keys() == set(
        BLOCKS
    )


@pytest.mark.parametrize("shop", SHOPS)
def test_the_report_copes(log, tmp_path, shop):
    assert "customer" in (api.run(SHOPS[shop](log), tmp_path / "out", **QUICK).folder / "report.html").read_text()


@pytest.mark.parametrize("returning", ["everyone", "no one"])
def test_churn_with_one_outcome_is_skipped_with_its_reason(tmp_path, returning):
    days = pd.date_range("2024-01-01", periods=12, freq="7D")
    rows = [(client if returning == "everyone" else f"{client}-{day}", day) for client in range(40) for day in days]
    profiles = api.run(pd.DataFrame(rows, columns=["customer", "date"]).assign(total=5.0), tmp_path / "out", **QUICK)
    assert "no label has" in profiles.scores["skipped"]["churn"]
    if returning == "everyone":
        with pytest.raises(api.UserError, match="too few of its outcomes"):
            api.predict(profiles.folder, "churn", quiet=True)


def test_a_bot_gets_a_profile_and_changes_nobody_elses_blocks(log, tmp_path):
    bot = log.sample(60_000, replace=True, random_state=0).assign(client_id="zz-bot")
    bot["sku"] = bot.sku.where(bot.sku.isna(), bot.sku.dropna().iloc[0])
    options = QUICK | {"blocks": "propensity,collaborative,sequence,cluster_features", "evaluate": False}
    rows = []
    for name, events in {"calm": log, "botted": pd.concat([log, bot])}.items():
        profiles, home = api.run(events, tmp_path / name, **options), Home.at()
        found = home.published(profiles.cutoff)
        rows.append(
            np.hstack([np.load(home.path / "results" / found[it] / "rows.npy") for it in profiles.config.blocks])
        )
    assert profiles.client_ids[-1] == "zz-bot"
    assert np.isfinite(profiles.embeddings).all()
    np.testing.assert_allclose(rows[1][:-1], rows[0], rtol=1e-3, atol=1e-3)


def test_a_cutoff_before_the_first_event_is_refused(log, tmp_path):
    with pytest.raises(api.UserError, match="no events before the cutoff 2020-01-01"):
        api.run(log, tmp_path / "out", cutoff="2020-01-01", **QUICK)


def test_a_cutoff_far_after_the_last_event_gives_profiles_and_no_scores(log, tmp_path):
    profiles = api.run(busiest(log, 10), tmp_path / "out", cutoff="2040-01-01", size="tiny", quiet=True)
    assert np.isfinite(profiles.embeddings).all()
    assert "the last purchase is on" in profiles.scores["unscored"]


def test_a_listed_client_with_no_events_gets_a_row(simulated_shop, tmp_path):
    profiles = api.run(simulated_shop, tmp_path / "out", cutoff="2024-01-03", evaluate=False, **QUICK)
    assert np.array_equal(profiles.client_ids, np.load(simulated_shop / "input/relevant_clients.npy"))
    assert profiles.client_ids.dtype == np.int64
    assert np.isfinite(profiles.embeddings).all()
