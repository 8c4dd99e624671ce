"""A folder's clients in segments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pyarrow as pa
import pyarrow.parquet as pq

from ubp_dagster import launching
from ubp_dagster.api.predicting import reopen
from ubp_dagster.api.project import Data, Options
from ubp_dagster.assets import uses
from ubp_dagster.steps.segments import MEMBERS


@dataclass(frozen=True)
class Segments:
    members: pa.Table  # client_id, segment
    described: pa.Table  # segment, clients, traits, top_categories


def segments(
    folder: str | Path, count: int = uses.SEGMENTS, *, data: "Data | None" = None, **options: Unpack[Options]
) -> Segments:
    """At most `count` clusters of the profiles, the largest first."""
    pipeline, cutoff = reopen(folder, data, options)
    step = uses.segments(pipeline.config, count)
    launching.materialize(pipeline, "segments", [step], cutoff)
    result = pipeline.result(step, cutoff)
    return Segments(pq.read_table(result.folder / MEMBERS), pa.Table.from_pylist(result.facts["segments"]))
