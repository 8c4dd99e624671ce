"""Measures what a saved model is good for: new clients and look-alikes, and how fast they come.

python -m benchmarks.uses DATA [--items FILE] [--profiles N]
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import duckdb
import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from ubp_dagster import api, launching
from ubp_dagster.api.project import open_pipeline
from ubp_dagster.assets import source
from ubp_dagster.cli import flags
from ubp_dagster.evaluation.entry import EMBEDDINGS, IDS
from ubp_dagster.models.neighbours import ExactIndex
from ubp_dagster.models.ragged import batches, sample
from ubp_dagster.reading.stored import open_events


def milliseconds(call: Callable[[Any], object], arguments: list) -> str:
    times = []
    for argument in arguments:
        began = time.perf_counter()
        call(argument)
        times.append(1000 * (time.perf_counter() - began))
    return f"median {statistics.median(times):.0f} ms, 95th percentile {np.quantile(times, 0.95):.0f} ms"


def copies(profiles: api.Profiles, events: pd.DataFrame) -> None:
    model, rows = api.Model(profiles.folder), sample(len(profiles.client_ids), 60)
    frames = [events[events.client == client].assign(client=-1) for client in profiles.client_ids[rows]]

    def embed(frame: pd.DataFrame) -> np.ndarray:
        return model.embed(frame, cutoff=profiles.cutoff)["embedding"][0].values.to_numpy()

    cosines = np.sum(
        normalize([embed(frame) for frame in frames]) * normalize(profiles.embeddings[rows].astype(float)), 1
    )
    print(f"A history copied under a new id, alone: lowest cosine {cosines.min():.6f}; {milliseconds(embed, frames)}")


def held_out(profiles: api.Profiles, events: pd.DataFrame, folder: Path, **options: Any) -> None:
    """Half of the clients, scored with the model that was fitted on everyone and with one fitted on the other half."""
    held = np.random.default_rng(0).random(len(profiles.client_ids)) < 0.5
    others = events[~events.client.isin(profiles.client_ids[held])]
    api.run(others, folder / "others", cutoff=profiles.cutoff, evaluate=False, **options)
    unseen = api.embed(events, folder / "others", folder / "all", cutoff=profiles.cutoff, **options)
    for name, entry in (("fitted", profiles), ("unseen", unseen)):
        (folder / name).mkdir()
        np.save(folder / name / IDS, entry.client_ids[held])
        np.save(folder / name / EMBEDDINGS, entry.embeddings[held])
    scores = api.evaluate(folder / "unseen", events, cutoff=profiles.cutoff, against=[folder / "fitted"], **options)
    unseen_mean, fitted_mean = (system["mean"]["value"] for system in scores["systems"].values())
    print(
        f"Mean AUROC of clients held out of fitting: {unseen_mean:.4f}; of the same clients, fitted: {fitted_mean:.4f}"
    )


def overlap(name: str, profiles: api.Profiles, events: pd.DataFrame) -> None:
    days = (events.ts - pd.Timestamp(profiles.cutoff)).dt.days
    baskets = events[(events.event == "product_buy") & days.between(0, 13)].groupby("client").item.agg(set)
    index = api.LookAlikes(profiles.folder)
    shares = [
        len(basket & (other := baskets.get(neighbour, set()))) / len(basket | other)
        for seed, basket in baskets[baskets.index.isin(profiles.client_ids)].items()
        for neighbour in index.of(seed)["client_id"].to_pylist()
    ]
    error = np.reshape(shares, (-1, 10)).mean(1).std() / np.sqrt(len(shares) / 10)
    print(f"Jaccard overlap of the next 14 days' items with ten {name} neighbours: {np.mean(shares):.4f} ± {error:.4f}")


def many_neighbours(profiles: api.Profiles, count: int, folder: Path) -> None:
    """The profiles are random blends of three real ones."""
    real, random = profiles.embeddings.astype(np.float32), np.random.default_rng(0)
    many = np.lib.format.open_memmap(folder / EMBEDDINGS, "w+", np.float16, (count, real.shape[1]))
    for rows in batches(count, 20_000):
        shares = random.dirichlet([0.5] * 3, rows.stop - rows.start).astype(np.float32)
        many[rows] = np.einsum("ns,nsw->nw", shares, real[random.integers(len(real), size=shares.shape)])
    np.save(folder / IDS, np.arange(count))
    began, seeds = time.perf_counter(), sample(count, 100, seed=5)
    index = api.LookAlikes(folder, folder / "home")
    built = time.perf_counter() - began
    queries = normalize(many[seeds].astype(np.float32))
    cosines = np.hstack([ExactIndex(many[rows]).search(queries, 11)[0] for rows in batches(count, 50_000)])
    found = np.array([index.of(seed)["similarity"].to_numpy() for seed in seeds])
    recall = np.mean(found >= np.sort(cosines)[:, [-11]] - 1e-4)
    print(
        f"{count:,} profiles: indexed in {built:.0f} s; recall@10 {recall:.3f}; {milliseconds(index.of, list(seeds))}"
    )


@click.command(help=__doc__)
@click.argument("data")
@click.option("--profiles", "count", default=1_000_000, help="For the neighbour query; 0 leaves it out.")
@flags.reading
def main(data: str, count: int, **options: Any) -> None:
    pipeline = open_pipeline(data, **options)
    launching.read(pipeline)
    with duckdb.connect() as db:
        open_events(db, pipeline.result(source.events(pipeline.config), None).folder)
        # As one table, which later steps can split by client.
        events = db.sql("""
            select client, ts, kind as event, order_id, item, quantity, coalesce(e.price, g.price) as price,
                coalesce(g.category, e.category) as category, coalesce(g.name, e.name) as name
            from events as e left join (select * replace (item::varchar as item) from given_items) as g using (item)
        """).df()
    with tempfile.TemporaryDirectory() as name:
        folder, naming = Path(name), {"columns": {"time": "ts"}}
        shared = {"cutoff": pipeline.backtest_cutoff(), "evaluate": False, **naming}
        profiles = api.run(events, folder / "auto", **shared)
        copies(profiles, events)
        overlap("`auto`", profiles, events)
        overlap("RFM", api.run(events, folder / "rfm", blocks="rfm", **shared), events)
        held_out(profiles, events, folder, **naming)
        if count:
            many_neighbours(profiles, count, folder)


if __name__ == "__main__":
    main()
