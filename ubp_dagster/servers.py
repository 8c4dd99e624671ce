"""`ubp ui`: Dagster and MLflow, on 127.0.0.1."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from ubp_dagster.errors import UserError
from ubp_dagster.home import Home
from ubp_dagster.launching import instance_of
from ubp_dagster.tracking import Tracker, tracking_uri

HOST = "127.0.0.1"


def serve(home: Home, dagster_port: int, mlflow_port: int, say: Callable[[str], None]) -> None:
    """Until Ctrl-C, or until either server stops."""
    uri = tracking_uri(home)
    servers = {"Dagster": (dagster_port, ["dagster", "dev", "--module-name", "ubp_dagster.definitions"])}
    if not uri.startswith("http"):
        stores = ["--backend-store-uri", uri, "--default-artifact-root", home.folder("mlflow/artifacts").as_uri()]
        servers["MLflow"] = mlflow_port, ["mlflow", "server", *stores, "--workers", "1", "--no-serve-artifacts"]
    for name, (port, _) in servers.items():
        if _listening(port):
            raise UserError(f"Port {port} is taken. Choose another with --{name.lower()}-port.")
    with instance_of(home):  # both stores are created here, under their locks
        experiment = Tracker(home).opened[1] if "MLflow" in servers else None
    environment = os.environ | {
        "UBP_HOME": str(home.path),
        "DAGSTER_HOME": str(home.folder("dagster")),
        "UBP_MLFLOW_PORT": str(mlflow_port),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # workers for features that aren't used here
    }
    for stop in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    with ExitStack() as running, suppress(KeyboardInterrupt):
        processes = {}
        for name, (port, arguments) in servers.items():
            log = running.enter_context((home.folder("logs") / f"{name.lower()}.log").open("w"))
            command = [sys.executable, "-m", *arguments, "--host", HOST, "--port", str(port)]
            processes[name] = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment, cwd=home.path, start_new_session=True
            )
            running.callback(_stop, processes[name])
        announced = False
        while not (stopped := [name for name, process in processes.items() if process.poll() is not None]):
            if not announced and (announced := all(_listening(port) for port, _ in servers.values())):
                mlflow = f"http://{HOST}:{mlflow_port}/#/experiments/{experiment}/runs" if experiment else uri
                say(f"Dagster  http://{HOST}:{dagster_port}\nMLflow   {mlflow}\nCtrl-C stops both.")
            time.sleep(0.3)
        raise UserError(f"{stopped[0]} stopped. Its log is {home.path / 'logs' / stopped[0].lower()}.log.")


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Each server has children of its own, in its process group."""
    with suppress(ProcessLookupError, subprocess.TimeoutExpired, KeyboardInterrupt):
        os.killpg(process.pid, signal.SIGINT)
        process.wait(15)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
