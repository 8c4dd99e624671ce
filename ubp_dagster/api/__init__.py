"""The Python API: each command as a function. Data is a path, a pandas DataFrame or an Arrow table."""

from ubp_dagster.api.ablating import ablate
from ubp_dagster.api.building import Profiles, backfill, demo, inspect, run
from ubp_dagster.api.cleaning import unused
from ubp_dagster.api.embedding import Model, embed
from ubp_dagster.api.evaluating import evaluate
from ubp_dagster.api.planning import dry_run
from ubp_dagster.api.predicting import Explanation, Predictions, explain, predict
from ubp_dagster.api.project import Options
from ubp_dagster.api.segmenting import Segments, segments
from ubp_dagster.api.similarity import LookAlikes, similar
from ubp_dagster.errors import UserError
from ubp_dagster.user_tables import write_table

__all__ = [
    "Explanation", "LookAlikes", "Model", "Options", "Predictions", "Profiles", "Segments", "UserError", "ablate",
    "backfill", "demo", "dry_run", "embed", "evaluate", "explain", "inspect", "predict", "run", "segments", "similar",
    "unused", "write_table",
]  # fmt: skip
