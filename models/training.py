"""The one training loop: device, precision, accumulation, clipping, checkpoints, DDP and progress."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from ubp_dagster.errors import UserError
from ubp_dagster.models.runtime import Runtime, has_bfloat16
from ubp_dagster.models.settings import Schedule
from ubp_dagster.models.threads import in_threads

CHECKPOINT_SECONDS = 30
CURVE_POINTS = 200

# A process's micro-batches for one step. Their losses are already weighted so that, over all
# processes, they sum to the batch's. They are made a step early, in a thread, so they
# may depend on neither the model nor torch's generator.
Batches = Callable[[int, np.random.Generator], Iterable[Any]]


def train(
    model: nn.Module,
    batches: Batches,
    schedule: Schedule,
    runtime: Runtime,
    *,
    learning_rates: Mapping[str, float] | None = None,
    after_step: Callable[[int], None] | None = None,
    mixed_precision: bool = True,
) -> None:
    """Minimizes the sum of the named losses that `model(micro_batch)` returns.

    `learning_rates` overrides the schedule's for the parameters whose names start with a key.
    """
    half = mixed_precision and has_bfloat16(runtime.device)
    devices = [runtime.rank] if runtime.gpu else 1
    fabric = Fabric(accelerator=runtime.device, devices=devices, precision="bf16-mixed" if half else "32-true")
    optimizers = _optimizers(model.to(fabric.device).train(), schedule, learning_rates or {})
    replica = _replicate(model) if runtime.processes > 1 else None
    forward = fabric.setup_module(replica or model)
    checkpoint = _Checkpoint(runtime.checkpoint, model, optimizers)
    report_every = math.ceil(schedule.steps / CURVE_POINTS)

    def prepare(step: int) -> tuple[int, list[Any]]:
        # Seeded per step, so that a resumed run repeats an undisturbed one.
        random = np.random.default_rng([runtime.seed, step])
        return int(random.integers(1 << 62)) + runtime.rank, list(batches(step, random))

    steps = range(checkpoint.resume(), schedule.steps)
    with _repeatable(runtime), closing(in_threads(prepare, steps, 1)) as prepared:
        for step, (seed, micro_batches) in zip(runtime.progress(steps, "step"), prepared, strict=True):
            # Not torch.manual_seed, which records a stack trace for each absent kind of device.
            (torch.cuda.manual_seed if runtime.gpu else torch.default_generator.manual_seed)(seed)
            totals: dict[str, torch.Tensor] = {}
            for count, micro_batch in enumerate(micro_batches, 1):
                with replica.no_sync() if replica and count < len(micro_batches) else nullcontext():
                    losses = forward(fabric.to_device(micro_batch))
                    if losses:
                        fabric.backward(runtime.processes * reduce(add, losses.values()))  # DDP averages; these add up
                totals |= {name: totals.get(name, 0) + loss.detach() for name, loss in losses.items()}
            _update(model, optimizers, schedule, step)
            if step % report_every == 0 or step == schedule.steps - 1:
                _report(runtime, step, totals)
            if after_step:
                after_step(step)
            if runtime.rank == 0:
                checkpoint.save_if_due(step + 1)
    model.eval()


def rate_factor(schedule: Schedule, step: int) -> float:
    warm = 0.1 + 0.9 * step / schedule.warmup_steps if step < schedule.warmup_steps else 1.0
    return warm * (min(1.0, 2 * (1 - step / schedule.steps)) if schedule.cool_down else 1.0)


def epochs(examples: int, batch: int, seed: int) -> Callable[[int], np.ndarray]:
    """Step -> its examples. Each pass is a fresh permutation that depends only on its number."""
    per_epoch = max(1, examples // batch)
    orders: dict[int, np.ndarray] = {}

    def rows(step: int) -> np.ndarray:
        epoch, index = divmod(step, per_epoch)
        if epoch not in orders:
            orders.clear()
            orders[epoch] = np.random.default_rng([seed, epoch, examples]).permutation(examples)
        return orders[epoch][index * batch : (index + 1) * batch]

    return rows


def weights(model: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in model.state_dict().items()}


def restore(model: nn.Module, saved: Mapping[str, np.ndarray], device: str = "cpu") -> None:
    model.load_state_dict({name: torch.tensor(array) for name, array in saved.items()})
    model.to(device).eval()


def _replicate(model: nn.Module) -> DistributedDataParallel:
    # NCCL can't add sparse gradients. They travel dense, and `_update` makes them sparse again.
    for module in model.modules():
        if isinstance(module, nn.Embedding):
            module.sparse = False
    return DistributedDataParallel(model, find_unused_parameters=True)  # a shop may have no URLs, say


def _optimizers(model: nn.Module, schedule: Schedule, rates: Mapping[str, float]) -> list[torch.optim.Optimizer]:
    tables = [module.weight for module in model.modules() if isinstance(module, nn.Embedding) and module.sparse]
    dense: dict[float, list[nn.Parameter]] = {}
    sparse: dict[float, list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        rate = next((rate for prefix, rate in rates.items() if name.startswith(prefix)), schedule.learning_rate)
        (sparse if any(parameter is table for table in tables) else dense).setdefault(rate, []).append(parameter)

    def groups(by_rate: dict[float, list[nn.Parameter]]) -> list[dict[str, Any]]:
        return [{"params": parameters, "peak": rate} for rate, parameters in by_rate.items()]

    adam = torch.optim.AdamW(groups(dense), weight_decay=schedule.weight_decay, fused=True)
    return [adam, torch.optim.SparseAdam(groups(sparse))] if sparse else [adam]


def _update(model: nn.Module, optimizers: list[torch.optim.Optimizer], schedule: Schedule, step: int) -> None:
    for group in (group for optimizer in optimizers[1:] for group in optimizer.param_groups):
        for table in group["params"]:
            if table.grad is not None and not table.grad.is_sparse:
                table.grad = table.grad.to_sparse(1)
    gradients = []
    for parameter in model.parameters():
        if parameter.grad is not None and parameter.grad.is_sparse:
            parameter.grad = parameter.grad.coalesce()
            gradients.append(parameter.grad.values())
        elif parameter.grad is not None:
            gradients.append(parameter.grad)
    if schedule.clip and gradients:
        # clip_grad_norm_ can't take sparse gradients.
        factor = (schedule.clip / (nn.utils.get_total_norm(gradients) + 1e-6)).clamp(max=1)
        torch._foreach_mul_(gradients, factor)
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * rate_factor(schedule, step)
        optimizer.step()
        optimizer.zero_grad()


def _report(runtime: Runtime, step: int, totals: dict[str, torch.Tensor]) -> None:
    for part in totals.values() if runtime.processes > 1 else ():
        distributed.all_reduce(part)
    losses = {name: float(part) for name, part in totals.items()}
    if not math.isfinite(total := sum(losses.values())):
        raise UserError(f"{runtime.name}: the loss is {total} at step {step}. Lower its learning_rate with --set.")
    runtime.report(step, losses | {"loss": total})


@contextmanager
def _repeatable(runtime: Runtime) -> Iterator[None]:
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(not runtime.gpu)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)


@dataclass
class _Checkpoint:
    path: Path | None
    model: nn.Module
    optimizers: list[torch.optim.Optimizer]
    due: float = 0.0

    def resume(self) -> int:
        self.due = monotonic() + CHECKPOINT_SECONDS
        if not (self.path and self.path.exists()):
            return 0
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        self.model.load_state_dict(saved["model"])
        for optimizer, state in zip(self.optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        return int(saved["step"])

    def save_if_due(self, step: int) -> None:
        started = monotonic()
        if self.path and started >= self.due:
            states = [optimizer.state_dict() for optimizer in self.optimizers]
            torch.save(
                {"step": step, "model": self.model.state_dict(), "optimizers": states}, self.path.with_suffix(".new")
            )
            self.path.with_suffix(".new").replace(self.path)
            # A large model saves less often, so that saving stays under 2% of the time.
            self.due = started + max(CHECKPOINT_SECONDS, 50 * (monotonic() - started))
