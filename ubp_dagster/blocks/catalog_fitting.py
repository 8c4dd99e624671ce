"""Fits the catalog on the past."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ubp_dagster.blocks.catalog import Catalog
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.past import Past
from ubp_dagster.models.text import TextCoder
from ubp_dagster.sql import render

TARGETS, TARGET_DAYS = 100, 28
FITTED_TEXTS = 20_000
TARGET_COLUMNS = {"sku": "item", "category": "category"}


def fit_catalog(past: Past, prices_are_buckets: bool, lists: Path | None = None) -> Catalog:
    """`past.db` also holds `given_items`; `lists` may hold the challenge's target lists."""
    db = past.db
    db.execute(f"create or replace temp table fitted_items as {render('staging/items.sql')}")
    edges = None if prices_are_buckets else db.sql(render("staging/price_edges.sql")).fetchall()[0][0]
    items = db.sql(render("staging/priced_items.sql", table="fitted_items", price_edges=edges)).to_arrow_table()
    texts = db.sql(render("staging/texts.sql", most=FITTED_TEXTS)).to_arrow_table()["text"].combine_chunks()
    catalog = Catalog(items, edges, TextCoder.fit(texts), {})
    purchases = History.of(past, catalog).with_others().only("product_buy")
    return replace(catalog, targets={name: _targets(purchases, name, lists) for name in TARGET_COLUMNS})


def given_targets(lists: Path | None, task: str) -> dict[str, list] | None:
    if not (lists and (lists / f"{task}.npy").exists()):
        return None
    ids, counts = np.load(lists / f"{task}.npy"), lists / f"popularity_{task}.npy"
    popularity = np.load(counts) if counts.exists() else np.ones(len(ids))
    return {"ids": ids.astype(str).tolist(), "popularity": popularity.astype(float).tolist()}


def _targets(purchases: History, name: str, lists: Path | None) -> dict[str, list]:
    if given := given_targets(lists, f"propensity_{name}"):
        return given
    top = purchases.select("staging/most_bought.sql", column=TARGET_COLUMNS[name], days=TARGET_DAYS, most=TARGETS)
    return {"ids": top["id"].to_pylist(), "popularity": top["popularity"].to_pylist()}
