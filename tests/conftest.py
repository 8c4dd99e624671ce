import os

# Two workers share two cores, and a thread that waits by spinning would starve the other worker.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)

import pytest

from tests.shops import orders_of
from ubp_dagster import api
from ubp_dagster.simulation import simulate


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("UBP_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def simulated_shop(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("shop"), clients=400, days=84)


@pytest.fixture(scope="session")
def log(simulated_shop):
    """The simulated shop as one table, with text ids, plain names and real prices."""
    return orders_of(simulated_shop)


@pytest.fixture(scope="session")
def built(log, tmp_path_factory):
    """A whole run of the default preset. Tests may add to its home, and change nothing there."""
    folder = tmp_path_factory.mktemp("built")
    log.to_csv(folder / "events.csv", index=False)
    return api.run(folder / "events.csv", folder / "out", size="tiny", home=folder / "home", quiet=True)
