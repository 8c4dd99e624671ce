"""Embedding with a saved model, predictions, explanations, look-alikes and segments."""

import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import logit

from tests.shops import vectors
from ubp_dagster import api
from ubp_dagster.cli import main
from ubp_dagster.client_lists import read_seeds
from ubp_dagster.models.factorization import unit


@pytest.fixture(autouse=True)
def builts_home(own_home, built, monkeypatch):
    monkeypatch.setenv("UBP_HOME", str(built.folder.parent / "home"))


@pytest.fixture(scope="module")
def model(built, tmp_path_factory):
    return api.Model(shutil.copytree(built.folder / "model", tmp_path_factory.mktemp("elsewhere") / "moved"))


def test_embedding_the_training_data_gives_the_runs_vectors(built, tmp_path):
    again = api.embed(built.folder.parent / "events.csv", built.folder / "model", tmp_path / "again")
    assert np.array_equal(again.client_ids, built.client_ids)
    assert np.array_equal(again.embeddings, built.embeddings)


@pytest.mark.parametrize("company", [0, 2000])
def test_a_copied_history_gets_the_same_vector_alone_or_in_a_batch(built, model, log, company):
    client = log[log.event == "product_buy"].client_id.iloc[40]
    table = model.embed(pd.concat([log.head(company), log[log.client_id == client].assign(client_id="twin")]))
    twin = vectors(table)[table["client_id"].to_pylist().index("twin")]
    assert unit(twin) @ unit(built.embeddings[built.client_ids == client][0].astype(np.float32)) > 0.999


def test_unseen_items_categories_and_pages_embed(model, log):
    events = log.tail(300)
    new = events.assign(**{column: "new" + events[column] for column in ("sku", "category", "url", "name", "query")})
    assert np.isfinite(vectors(model.embed(new, cutoff="2031-01-01"))).all()


def test_a_model_of_an_unknown_format_or_with_a_damaged_file_is_refused(built, tmp_path):
    folder = shutil.copytree(built.folder / "model", tmp_path / "model")
    (folder / "fusion/state.safetensors").write_bytes(b"")
    with pytest.raises(api.UserError, match="damaged"):
        api.Model(folder)
    (folder / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(api.UserError, match="format_version 99"):
        api.Model(folder)


def test_churn_is_for_buyers_and_beats_chance_in_its_backtest(built, log):
    churn, purchase = (api.predict(built.folder, task, quiet=True) for task in ("churn", "purchase"))
    both = churn.table.to_pandas().merge(purchase.table.to_pandas(), on="client_id")
    assert set(both.client_id) == set(log[log.event == "product_buy"].client_id)
    assert np.allclose(both.probability_x + both.probability_y, 1)
    assert churn.quality["auroc"]["low"] > 0.5


def test_items_come_ranked_under_the_shops_ids_and_names(built, log):
    rows = api.predict(built.folder, "sku", quiet=True).table.to_pandas()
    assert len(rows) == 10 * len(built.client_ids)
    assert (rows.groupby("client_id").probability.diff().dropna() <= 0).all()
    assert set(zip(rows.item, rows.name, strict=True)) <= set(zip(log.sku, log.name, strict=True))


@pytest.mark.parametrize("task", ["churn", "spend", "category"])
def test_an_explanation_is_of_the_prediction_and_adds_up(built, task):
    rows = api.predict(built.folder, task, quiet=True).table.to_pandas()
    rows = rows[rows.client_id.isin(api.predict(built.folder, "churn", quiet=True).table["client_id"].to_pylist())]
    target = rows.category.iloc[0] if task == "category" else None
    high, *_, low = (rows[rows.category == target] if target else rows).itertuples(index=False)
    explained = [api.explain(built.folder, row.client_id, task, target=target, quiet=True) for row in (high, low)]
    assert [it.prediction for it in explained] == pytest.approx([high[-1], low[-1]], rel=0.02)
    totals = [it.table.to_pandas().query("feature.isna()").effect.sum() for it in explained]
    link = np.log if task == "spend" else logit
    assert totals[0] - totals[1] == pytest.approx(link(high[-1]) - link(low[-1]), abs=0.03)


def test_a_blocks_named_features_add_up_to_its_effect(built, log):
    labels = labels_from(log, "2024-02-26", "2024-03-11")
    clients = api.predict(built.folder, labels, quiet=True).table["client_id"].to_pylist()
    totals, parts = [], []
    for client in (clients[0], clients[-1]):
        effects = api.explain(built.folder, client, labels, quiet=True).table.to_pandas().query("block == 'rfm'")
        totals.append(effects.query("feature.isna()").effect.sum())
        parts.append(effects.query("feature.notna()").effect.sum())
    assert parts[0] - parts[1] == pytest.approx(totals[0] - totals[1], rel=0.01)
    assert totals[0] != totals[1]


def test_an_explanation_names_each_of_the_pair_models_values_rightly(built, log):
    buys = log[log.event == "product_buy"]
    client = buys.client_id.value_counts().index[0]
    values = api.explain(built.folder, client, "churn", quiet=True).table.to_pandas().query("block == 'propensity'")
    for noun, event in {"purchase": "product_buy", "cart addition": "add_to_cart", "visit": "page_visit"}.items():
        first = log[(log.client_id == client) & (log.event == event)].timestamp.min().date()
        named = values[values.feature == f"Days since the first {noun}"].value.item()
        assert named == pytest.approx((built.cutoff - first).days, rel=0.01)


def labels_from(log, start, stop):
    visitors = set(log[(log.timestamp >= start) & (log.timestamp < stop)].client_id)
    clients = sorted(set(log[log.timestamp < start].client_id))[::2]
    return pd.DataFrame(
        {"Customer ID": clients, "date": start, "returns": ["yes" if it in visitors else "no" for it in clients]}
    )


def test_own_labels_are_learned_and_everyone_is_scored(built, log):
    labels = labels_from(log, "2024-02-26", "2024-03-11")
    found = api.predict(built.folder, labels, quiet=True)
    assert found.quality["auroc"]["low"] > 0.55
    assert len(found.table) == len(built.client_ids)
    assert sum(found.table["labelled"].to_pylist()) == len(labels)


def test_own_labels_are_learned_from_before_their_date(built, log):
    """The label is how an event after the date fell, which only a later profile could know."""
    labels = labels_from(log, "2024-02-26", "2024-03-11")
    labels["returns"] = np.random.default_rng(0).integers(2, size=len(labels))
    marks = labels[labels.returns == 1].loc[lambda it: it.index.repeat(30)]
    planted = pd.DataFrame(
        {
            "client_id": marks["Customer ID"],
            "timestamp": pd.Timestamp("2024-02-26"),
            "event": "product_buy",
            "sku": "s1",
            "price": 500.0,
        }
    )
    data = built.folder.parent / "planted.csv"
    pd.concat([log, planted]).to_csv(data, index=False)
    assert api.predict(built.folder, labels, data=data, quiet=True).quality["auroc"]["value"] < 0.65


@pytest.mark.parametrize(("text", "cause"), [
    ("client_id,label\nc1,1\n", "--label-date"),
    ("client_id,date,label\nc1,2024-02-26,maybe\n", '"maybe"'),
    ("client_id,date,label\nc1,2024-02-26,1\nc2,soon,0\n", "no date"),
    ("client_id,date,label\nnobody,2024-02-26,1\n", "too few"),
])  # fmt: skip
def test_bad_labels_are_refused_with_their_cause(built, tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(api.UserError, match=cause):
        api.predict(built.folder, tmp_path / "labels.csv", quiet=True)


def test_look_alikes_are_the_nearest_by_cosine(built):
    directions = unit(built.embeddings.astype(np.float32))
    cosines = np.sort(directions @ directions[7])[::-1]
    found = api.similar(built.folder, built.client_ids[7], top=5)
    assert found["similarity"].to_pylist() == pytest.approx(cosines[1:6], abs=1e-4)
    assert built.client_ids[7] not in found["client_id"].to_pylist()


@pytest.mark.parametrize("text", ["007\n12\n", "\ufeffCustomer ID\r\n007\r\n12\r\n", "note;client_id\na;007\nb;12\n"])
def test_seeds_are_read_with_or_without_a_header(tmp_path, text):
    (tmp_path / "seeds.csv").write_bytes(text.encode())
    assert read_seeds(tmp_path / "seeds.csv") == ["007", "12"]


def test_segments_cover_everyone_and_are_described(built):
    found = api.segments(built.folder, 4, quiet=True)
    assert (
        found.members.to_pandas().segment.value_counts().sort_index().tolist() == found.described["clients"].to_pylist()
    )
    assert len(found.members) == len(built.client_ids)
    assert all(found.described["traits"].to_pylist())


def test_csv_cells_cannot_run_as_formulas(tmp_path):
    api.write_table(pa.table({"name": ["=1+1", " @x", "-2", "a=b"], "effect": [-1.0] * 4}), tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv").to_dict("list") == {
        "name": ["'=1+1", "' @x", "'-2", "a=b"],
        "effect": [-1] * 4,
    }


@pytest.mark.parametrize("command", [
    ["predict", "--task", "spend"], ["similar", "--client", "c7"], ["segments"],
    ["explain", "--client", "c7", "--task", "sku"],
])  # fmt: skip
def test_each_command_writes_its_table(built, tmp_path, command):
    main([*command, str(built.folder), "--out", str(tmp_path / "table.parquet")])
    assert len(pd.read_parquet(tmp_path / "table.parquet"))
