"""What users do by accident."""

import errno
import os
import random
import signal
import socket
import subprocess
import threading
import time

import numpy as np
import pytest

from tests.shops import COMMAND, QUICK, ubp
from ubp_dagster import api, export, launching
from ubp_dagster.cli import main
from ubp_dagster.database import connect
from ubp_dagster.home import Home
from ubp_dagster.limits import machine_limits
from ubp_dagster.steps import reading

FLAGS = ["--blocks", "rfm,sequence", "--size", "tiny", "--no-evaluate", "--set", "sequence.steps=100"]


@pytest.fixture
def data(log, tmp_path):
    log.to_parquet(tmp_path / "events.parquet")
    return tmp_path / "events.parquet"


@pytest.fixture(autouse=True)
def heeds_ctrl_c():
    """A test run in the background inherits an ignored SIGINT, and would pass it on."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def start(data, out, home):
    environment = os.environ | {"UBP_HOME": str(home)}
    return subprocess.Popen(
        [*COMMAND, "run", data, "--out", out, *FLAGS],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def unfinished_runs(home):
    with launching.instance_of(Home.at(home)) as instance:
        return [run for run in instance.get_runs() if not run.is_finished]


@pytest.mark.parametrize("moments", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_after_kills_and_interrupts_the_same_command_gives_the_same_bytes(data, tmp_path, moments):
    began = time.monotonic()
    assert start(data, tmp_path / "calm", tmp_path / "calm-home").wait() == 0
    whole, draw = time.monotonic() - began, random.Random(0)
    for round_ in range(moments // 2):
        out, home = tmp_path / f"out{round_}", tmp_path / f"home{round_}"
        for blow, span in zip(draw.sample([signal.SIGKILL, signal.SIGINT], 2), (whole, whole / 2), strict=True):
            process = start(data, out, home)
            time.sleep(draw.uniform(0.05, 1) * span)
            process.send_signal(blow)
            assert "Traceback" not in process.communicate()[1]
        last = start(data, out, home)
        assert last.wait() == 0, last.stderr.read()
        assert (out / "embeddings.npy").read_bytes() == (tmp_path / "calm/embeddings.npy").read_bytes()
        assert not unfinished_runs(home)


def test_ctrl_c_during_a_query_is_an_interrupt():
    with connect() as db, pytest.raises(KeyboardInterrupt), machine_limits("counting"):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        db.sql("select sum(hash(range)) from range(1_000_000_000)").fetchall()
        time.sleep(2)  # on a very fast machine, the signal must still land in here


def test_ctrl_c_in_a_finalizer_still_stops_the_command(monkeypatch, capsys):
    class Unlucky:
        def __del__(self):
            raise KeyboardInterrupt

    def work(**options):
        Unlucky()
        for _ in range(500):
            time.sleep(0.01)

    monkeypatch.setattr(api, "inspect", work)
    with pytest.raises(SystemExit, match="130"):
        main(["inspect", "anything"])
    assert "Traceback" not in capsys.readouterr().err


def test_two_runs_at_once_on_a_new_home(data, tmp_path):
    runs = [start(data, tmp_path / name, tmp_path / "home") for name in "ab"]
    assert [(run.wait(), "Traceback" in run.stderr.read()) for run in runs] == [(0, False)] * 2
    assert (tmp_path / "a/embeddings.npy").read_bytes() == (tmp_path / "b/embeddings.npy").read_bytes()


def test_a_full_disk_leaves_the_earlier_out_folder_whole(data, tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}

    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    api.run(data, tmp_path / "out", evaluate=False, **QUICK)
    before = contents()
    monkeypatch.setattr(export, "write_model", full)
    with pytest.raises(api.UserError, match="No space left"):
        api.run(data, tmp_path / "out", cutoff="2024-03-01", evaluate=False, **QUICK)
    assert contents() == before


def test_files_that_are_not_ours_survive(data, tmp_path):
    (tmp_path / "out/model").mkdir(parents=True)
    for name in ("notes.txt", "model/mine.txt", "report.html"):
        (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(api.UserError, match=r"report\.html wasn't written by ubp"):
        api.run(data, tmp_path / "out", **QUICK)
    for cutoff in ("2024-03-01", "2024-03-02"):
        api.run(data, tmp_path / "out", cutoff=cutoff, evaluate=False, **QUICK)
    assert [(tmp_path / "out" / name).read_text() for name in ("notes.txt", "model/mine.txt", "report.html")] == [
        "mine"
    ] * 3


def test_a_truncated_input_is_two_plain_lines_and_status_2(data, tmp_path):
    data.write_bytes(data.read_bytes()[:5000])
    done = ubp("run", data, "--quiet", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 2)
    assert "events.parquet" in done.stderr


def test_a_source_that_changes_while_it_is_read_is_not_stored(data, log, tmp_path, monkeypatch):
    read_events = reading.read_events

    def read_then_change(*arguments, **settings):
        facts = read_events(*arguments, **settings)
        log.head(100).to_parquet(data)
        return facts

    monkeypatch.setattr(reading, "read_events", read_then_change)
    with pytest.raises(api.UserError, match="changed while it was being read"):
        api.run(data, tmp_path / "out", **QUICK)
    monkeypatch.setattr(reading, "read_events", read_events)
    assert set(api.run(data, tmp_path / "out", evaluate=False, **QUICK).client_ids) == set(log.head(100).client_id)


def test_an_unreachable_mlflow_server_costs_no_model(data, tmp_path, monkeypatch, capsys):
    with socket.socket() as closed:  # bound, so the port is ours, and not listening
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        profiles = api.run(data, tmp_path / "out", evaluate=False, blocks="sequence", size="tiny", quiet=True)
    assert np.isfinite(profiles.embeddings).all()
    assert "MLflow can't be reached" in capsys.readouterr().err


def test_a_nan_loss_stops_the_run_and_names_the_model(data, tmp_path):
    with pytest.raises(api.UserError, match="sequence_model"):
        api.run(
            data,
            tmp_path / "out",
            evaluate=False,
            blocks="sequence",
            size="tiny",
            quiet=True,
            set={"sequence.learning_rate": 1e30},
        )


@pytest.mark.parametrize(("flags", "cause"), [
    (["--blocks", "sequnce"], 'no block "sequnce"'),
    (["--set", "sequence.layer=2"], 'no setting "layer"'),
    (["--cutoff", "tomorrow"], "isn't a date"),
    (["--horizon", "0"], "horizon"),
])  # fmt: skip
def test_a_mistyped_flag_is_named(data, capsys, flags, cause):
    with pytest.raises(SystemExit, match="2"):
        main(["run", str(data), "--quiet", *flags])
    assert cause in capsys.readouterr().err


AUDITED_RUN = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("ATTEMPT", event, arguments, file=sys.stderr)
        raise OSError("no network in this test")
sys.addaudithook(watch)
from ubp_dagster.cli import main
main(["run", sys.argv[1], "--size", "tiny", "--blocks", "rfm,collaborative"])
"""


def test_a_run_attempts_no_connection(data, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name in ("PATH", "UBP_HOME", "OMP_NUM_THREADS")}
    done = subprocess.run(
        [COMMAND[0], "-c", AUDITED_RUN, data], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "ATTEMPT" not in done.stderr
