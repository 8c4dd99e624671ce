"""The Python API: each command as a function. Data is a path, a pandas DataFrame or an Arrow table."""

from ubp_dagster.api.building import Profiles, backfill, demo, inspect, run
from ubp_dagster.api.evaluating import evaluate
from ubp_dagster.api.project import Options
from ubp_dagster.errors import UserError

__all__ = ["Options", "Profiles", "UserError", "backfill", "demo", "evaluate", "inspect", "run"]
