"""Clusters the profiles, and describes each cluster."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ubp_dagster.blocks.history import History
from ubp_dagster.evaluation.entry import EMBEDDINGS, IDS
from ubp_dagster.models.factorization import kmeans, nearest, right_singular_vectors
from ubp_dagster.models.ragged import sample
from ubp_dagster.models.segments import distinguishing
from ubp_dagster.models.text import PRINTED_CODES
from ubp_dagster.steps.job import Job
from ubp_dagster.steps.rows import ROWS, read_rows, shards_of
from ubp_dagster.steps.source import open_history
from ubp_dagster.store import Facts

MEMBERS = "segments.parquet"
FITTED_CLIENTS, MAPPED_CLIENTS, COMPONENTS, TOP = 20_000, 4000, 24, 3


def make_segments(job: Job, count: int, seed: int) -> Facts:
    ids, embeddings = np.load(job.path("profile") / IDS), job.path("profile") / EMBEDDINGS
    rows = sample(len(ids), FITTED_CLIENTS)
    fitted = read_rows(embeddings, rows).astype(np.float32)
    centre = fitted.mean(0)
    axes = right_singular_vectors(fitted - centre, COMPONENTS, seed)[0]

    def place(profiles: np.ndarray) -> np.ndarray:
        # The root of the distance from the centre: otherwise a few extreme clients get the segments to themselves.
        points = (profiles - centre) @ axes
        return points / np.sqrt(np.linalg.norm(points, axis=1, keepdims=True) + 1e-6)

    points = place(fitted)
    centres = kmeans(points, count, seed, starts=5)
    cluster = np.concatenate([nearest(place(read_rows(embeddings, shard)), centres) for shard in shards_of(len(ids))])
    sizes = np.bincount(cluster)
    segment = np.argsort(np.argsort(-sizes, kind="stable"))[cluster] + 1  # the largest is 1
    pq.write_table(pa.table({"client_id": ids, "segment": segment}), job.folder / MEMBERS)
    mapped = sample(len(rows), MAPPED_CLIENTS)
    np.save(job.folder / "map.npy", np.column_stack([points[mapped, :2], segment[rows[mapped]]]))
    with open_history(job) as history:
        favourites = _top_categories(history, segment)
    traits = _traits(job, rows, segment[rows])
    described = [
        {
            "segment": number,
            "clients": int(size),
            "traits": traits.get(number, []),
            "top_categories": favourites.get(number, []),
        }
        for number, size in enumerate(np.bincount(segment))
        if size
    ]
    return {"rows": len(ids), "mapped": len(mapped), "segments": described, "summary": f"{len(described)} segments"}


def _traits(job: Job, rows: np.ndarray, segment: np.ndarray) -> dict[int, list[str]]:
    tables = job.group("rows").values()
    names = [text for table in tables for text in table.facts["columns"].values()]
    values = np.hstack([read_rows(table.folder / ROWS, rows) for table in tables])
    values[:, [name.startswith("Makes the row") for name in names]] = np.nan  # the counterweight describes nobody
    return {
        int(number): [
            f"{names[column]}: {_rounded(own)} against {_rounded(overall)}" for column, own, overall in traits
        ]
        for number, traits in distinguishing(values, segment, TOP).items()
    }


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"


def _top_categories(history: History, segment: np.ndarray) -> dict[int, list[str]]:
    members = pa.table({"client": np.arange(len(segment)), "segment": segment})
    top = history.only("product_buy").select(
        "uses/top_categories.sql", {"members": members}, most=TOP, codes=PRINTED_CODES
    )
    return dict(zip(top["segment"].to_pylist(), top["labels"].to_pylist(), strict=True))
