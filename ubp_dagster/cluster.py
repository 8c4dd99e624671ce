"""Builds assets as Ray tasks. Dagster stays in the launching process, and each asset there waits for its task.

Tasks share nothing but UBP_HOME, where a result is whole or absent. So Ray may repeat any task whose worker is lost.
"""

import logging
import socket
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any

from ubp_dagster.assets.step import Step
from ubp_dagster.errors import UserError
from ubp_dagster.models.threads import drawn_early
from ubp_dagster.steps.job import Machine, Work
from ubp_dagster.store import Result

if TYPE_CHECKING:
    from ubp_dagster.pipeline import Pipeline

try:
    import ray
except ImportError:
    raise UserError("UBP_CLUSTER needs Ray. Install it with `pip install 'ubp[ray]'`.") from None

TASK_CORES = 8  # at most; small models gain little from more
RETRIES = 5


@dataclass
class Cluster:
    cores: int  # of a task. It is the same on every node, since the thread count changes a result's last bits
    slots: int  # tasks that fit at once
    has_gpus: bool
    tasks: dict[str, Any] = field(default_factory=dict)  # by fingerprint

    @classmethod
    def at(cls, address: str) -> "Cluster":
        if address == "local":
            raise UserError("UBP_CLUSTER=local: give the address of a running cluster, or `auto` on one of its nodes.")
        try:
            ray.init(address, ignore_reinit_error=True, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise UserError(
                f"UBP_CLUSTER={address}: no Ray cluster answers there.\n{str(error).splitlines()[0]}"
            ) from None
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        sizes = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [TASK_CORES]
        cores = min(TASK_CORES, *sizes)
        return cls(cores, sum(size // cores for size in sizes), any(node.get("GPU") for node in nodes))

    def device(self, requested: str) -> str:
        return ("cuda" if self.has_gpus else "cpu") if requested == "auto" else requested

    @contextmanager
    def started(self, pipeline: "Pipeline", steps: Iterable[tuple[Step, date]]) -> Iterator[None]:
        """Each step, which must come after its inputs, begins as soon as they are ready."""
        earlier = set(self.tasks)
        try:
            for step, cutoff in steps:
                if step.borrows or pipeline.find(step, cutoff):  # what it borrows may be about to change
                    continue
                inputs = {
                    role: self.tasks.get(pipeline.fingerprint(needed, cutoff)) or pipeline.find(needed, cutoff)
                    for role, needed in step.inputs.items()
                }
                if all(inputs.values()):
                    self._task(pipeline, step, cutoff, inputs)
            yield
        finally:
            for fingerprint in self.tasks.keys() - earlier:
                ray.cancel(self.tasks.pop(fingerprint), force=True)

    def result(self, pipeline: "Pipeline", step: Step, cutoff: date, inputs: Mapping[str, Result]) -> Result:
        result: Result = _outcome(self._task(pipeline, step, cutoff, inputs), step.name)
        return result

    def _task(self, pipeline: "Pipeline", step: Step, cutoff: date, inputs: Mapping[str, Any]) -> Any:
        if (fingerprint := pipeline.fingerprint(step, cutoff)) not in self.tasks:
            device = pipeline.device(step)
            gpus = step.settings.get("overrides", {}).get("processes", 1) * (device == "cuda")
            machine = Machine(pipeline.config.memory, self.cores, partial(_spread, self._options(gpus), self.slots))
            # A task that only gathers its shards must not hold the GPU that they wait for.
            build = _build.options(name=f"{step.name} {cutoff}", **self._options(0 if step.sharded else gpus))
            self.tasks[fingerprint] = build.remote(
                pipeline.for_worker(),
                step,
                cutoff,
                step.code_version(),
                device,
                machine,
                list(inputs),
                *inputs.values(),
            )
        return self.tasks[fingerprint]

    def _options(self, gpus: int) -> dict[str, Any]:
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(self.cores))
        return {"num_cpus": self.cores, "num_gpus": gpus, "max_retries": RETRIES, "runtime_env": {"env_vars": threads}}


@ray.remote
def _build(
    pipeline: "Pipeline", step: Step, cutoff: date, version: str, device: str, machine: Machine, roles: list[str],
    *inputs: Result,
) -> Result:  # fmt: skip
    node = socket.gethostname()
    if step.code_version() != version:
        raise UserError(f"The node {node} has another version of ubp. Install the same one on every node.")
    if not all(result.folder.exists() for result in inputs):
        raise UserError(f"The node {node} doesn't see {pipeline.home.path}. Mount UBP_HOME there on every node.")
    return pipeline.build_here(step, cutoff, dict(zip(roles, inputs, strict=True)), device, machine)


@ray.remote
def _shard(work: Work, shard: Any) -> Any:
    with work() as do:
        return do(shard)


def _spread(options: dict[str, Any], slots: int, work: Work, shards: Sequence[Any], threads: int) -> Iterator[Any]:
    tasks = (_shard.options(**options).remote(work, shard) for shard in shards)
    return (_outcome(task, "a shard") for task in drawn_early(tasks, slots))


def _outcome(task: Any, name: str) -> Any:
    try:
        return ray.get(task)
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, UserError) else error from None
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(
            f"The cluster couldn't finish {name}: {cause}\nEarlier results are intact. Run again."
        ) from None
