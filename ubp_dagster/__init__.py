"""One vector per customer from a shop's event log. The Python API is `ubp_dagster.api`."""

import os

# Set before the libraries are imported: nothing leaves the machine unless the user names a server.
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")  # by default, a wrong address is tried for over ten minutes
# By default an idle OpenMP thread spins for milliseconds. On a busy machine that starves the thread it waits for.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
