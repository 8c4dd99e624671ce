"""Two Ray nodes. Ray looks up cloud addresses, so it runs only in a namespace with nothing but loopback."""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.shops import COMMAND, ubp

NAMESPACES = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
FLAGS = ["--last", "2", "--no-evaluate", "--blocks", "rfm,propensity,sequence", "--size", "tiny"]
FLAGS += ["--set", "shard_events=15000", "--set", "sequence.steps=400"]
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def profiles(home):
    partitions = sorted(home.glob("partitions/2*.json"))
    return [
        (home / "results" / json.loads(it.read_text())["profile"] / "embeddings.npy").read_bytes() for it in partitions
    ]


@pytest.mark.slow
def test_a_cluster_that_loses_a_node_gives_the_bytes_of_one_process(simulated_shop, tmp_path):
    if sys.platform != "linux" or subprocess.run([*NAMESPACES, "true"]).returncode:
        pytest.skip("needs Linux namespaces")
    inside = [*NAMESPACES, sys.executable, "-m", "tests.test_cluster", simulated_shop, tmp_path / "lost.json"]
    with tempfile.TemporaryDirectory() as own:  # short, since it holds sockets; and `auto` elsewhere won't find it
        environment = os.environ | {"UBP_HOME": str(tmp_path / "shared"), "RAY_TMPDIR": own}
        subprocess.run(inside, env=environment, check=True, timeout=900)
    assert ubp("backfill", simulated_shop, *FLAGS).returncode == 0
    assert profiles(tmp_path / "shared") == profiles(tmp_path / "home")
    assert len(profiles(tmp_path / "home")) == 2
    tasks = json.loads((tmp_path / "lost.json").read_text())
    assert tasks["repeated"] >= 1
    assert tasks["shards"] > 6  # two cutoffs of three blocks
    assert tasks["nodes"] == 2


def _backfill_and_lose_a_node(shop, report):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # with this, nodes take 127.0.0.1 for their address
    from ray.cluster_utils import Cluster
    from ray.util.state import list_tasks

    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": True})
    second = cluster.add_node(**node)
    run = subprocess.Popen([*COMMAND, "backfill", shop, *FLAGS], env=os.environ | {"UBP_CLUSTER": cluster.address})

    def tasks():
        return list_tasks(cluster.address, limit=10_000)

    def is_training(task):
        return task.state == "RUNNING" and task.node_id == second.node_id and "_model" in task.name

    while run.poll() is None and not any(map(is_training, tasks())):
        time.sleep(0.2)
    cluster.remove_node(second, allow_graceful=False)
    assert run.wait() == 0
    facts = {
        "repeated": sum(task.attempt_number > 0 for task in tasks()),
        "shards": sum(task.name == "_shard" for task in tasks()),
        "nodes": len({task.node_id for task in tasks() if task.state == "FINISHED"}),
    }
    Path(report).write_text(json.dumps(facts))


if __name__ == "__main__":
    _backfill_and_lose_a_node(*sys.argv[1:])
