"""Every client's nearest other clients."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ubp_dagster.evaluation.entry import load_entry
from ubp_dagster.models.neighbours import ExactIndex, ListIndex, directions, needs_lists
from ubp_dagster.steps.job import Job
from ubp_dagster.steps.rows import shards_of
from ubp_dagster.store import Facts

NEIGHBOURS = 10


def list_neighbours(job: Job) -> Facts:
    ids, embeddings = load_entry(job.path("profile"))
    index, tables = ListIndex.build(embeddings) if needs_lists(embeddings) else ExactIndex(embeddings), []
    for shard in job.runtime.progress(shards_of(len(ids)), "shard"):
        cosines, rows = index.search(directions(embeddings[shard]), NEIGHBOURS + 1)
        other = (rows != np.arange(shard.start, shard.stop)[:, None]) & (rows >= 0)
        other &= other.cumsum(1) <= NEIGHBOURS
        columns = {
            "client_id": ids[shard].repeat(other.sum(1)),
            "neighbour_id": ids[rows[other]],
            "similarity": cosines[other],
        }
        tables.append(pa.table(columns))
    pq.write_table(table := pa.concat_tables(tables), job.folder / "neighbours.parquet")
    return {"rows": len(table)}
