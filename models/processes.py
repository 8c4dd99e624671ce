"""Starts the processes that train one model together."""

import os
import socket
import tempfile
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import torch
from torch import distributed

from ubp_dagster.errors import UserError
from ubp_dagster.models.runtime import Runtime

PEER_TIMEOUT = timedelta(minutes=5)

Result = TypeVar("Result")


def in_processes(work: Callable[[Runtime], Result], processes: int, runtime: Runtime) -> Result:
    """Runs `work`, which must pickle, in this process and in new ones that `train` joins by DDP: one per GPU."""
    if processes == 1:
        return work(runtime)
    if runtime.gpu and processes > (found := torch.cuda.device_count()):
        raise UserError(f"{runtime.name}: {processes} processes need a GPU each, and torch finds {found}.")
    with tempfile.TemporaryDirectory(prefix="ubp-ddp-") as folder:
        meeting, runtime = Path(folder, "store"), replace(runtime, processes=processes)
        silent = Runtime(runtime.name, runtime.seed, runtime.device, runtime.checkpoint, quiet=True)
        spawn, others = torch.multiprocessing.get_context("spawn"), []
        try:
            for rank in range(1, processes):
                own = replace(silent, rank=rank, processes=processes)
                others.append(spawn.Process(target=_join, args=(work, own, meeting), daemon=True))
                others[-1].start()
            return _join(work, runtime, meeting)
        finally:
            for other in filter(lambda other: other.pid, others):
                other.kill()
                other.join()


def _join(work: Callable[[Runtime], Result], runtime: Runtime, meeting: Path) -> Result:
    # The processes share a machine, so they meet through a file and listen on loopback alone.
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    for library in ("GLOO", "NCCL"):
        os.environ.setdefault(f"{library}_SOCKET_IFNAME", loopback)
    if runtime.gpu:
        torch.cuda.set_device(runtime.rank)
    backend = "nccl" if runtime.gpu else "gloo"
    distributed.init_process_group(backend, meeting.as_uri(), PEER_TIMEOUT, runtime.processes, runtime.rank)
    try:
        return work(runtime)
    finally:
        distributed.destroy_process_group()
