"""The one training loop: device, precision, accumulation, clipping, checkpoints and progress."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import nn

from ubp_dagster.errors import UserError
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.settings import Schedule

CHECKPOINT_SECONDS = 30
CURVE_POINTS = 200

# The micro-batches of one step. Their losses are already weighted so that they sum to the batch's.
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
    half = mixed_precision and runtime.gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    fabric = Fabric(accelerator=runtime.device, devices=1, precision="bf16-mixed" if half else "32-true")
    forward = fabric.setup_module(model.train())
    optimizers = _optimizers(model, schedule, learning_rates or {})
    checkpoint = _Checkpoint(runtime.checkpoint, model, optimizers)
    report_every = math.ceil(schedule.steps / CURVE_POINTS)
    with _repeatable(runtime):
        for step in runtime.progress(range(checkpoint.resume(), schedule.steps), "step"):
            # Seeded per step, so that a resumed run repeats an undisturbed one.
            random = np.random.default_rng([runtime.seed, step])
            torch.manual_seed(int(random.integers(1 << 62)))
            totals: dict[str, torch.Tensor] = {}
            for micro_batch in batches(step, random):
                losses = forward(fabric.to_device(micro_batch))
                if losses:
                    fabric.backward(sum(losses.values()))
                totals |= {name: totals.get(name, 0) + loss.detach() for name, loss in losses.items()}
            _update(model, optimizers, schedule, step)
            if step % report_every == 0 or step == schedule.steps - 1:
                _report(runtime, step, {name: float(total) for name, total in totals.items()})
            if after_step:
                after_step(step)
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


def _optimizers(model: nn.Module, schedule: Schedule, rates: Mapping[str, float]) -> list[torch.optim.Optimizer]:
    sparse = [module.weight for module in model.modules() if isinstance(module, nn.Embedding) and module.sparse]
    groups: dict[float, list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if not any(parameter is table for table in sparse):
            rate = next((rate for prefix, rate in rates.items() if name.startswith(prefix)), schedule.learning_rate)
            groups.setdefault(rate, []).append(parameter)
    dense = [{"params": parameters, "peak": rate} for rate, parameters in groups.items()]
    optimizers: list[torch.optim.Optimizer] = [torch.optim.AdamW(dense, weight_decay=schedule.weight_decay, fused=True)]
    if sparse:
        optimizers.append(torch.optim.SparseAdam([{"params": sparse, "peak": schedule.learning_rate}]))
    return optimizers


def _update(model: nn.Module, optimizers: list[torch.optim.Optimizer], schedule: Schedule, step: int) -> None:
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


def _report(runtime: Runtime, step: int, losses: dict[str, float]) -> None:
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
        self.due = time.monotonic() + CHECKPOINT_SECONDS
        if not (self.path and self.path.exists()):
            return 0
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        self.model.load_state_dict(saved["model"])
        for optimizer, state in zip(self.optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        return int(saved["step"])

    def save_if_due(self, step: int) -> None:
        started = time.monotonic()
        if self.path and started >= self.due:
            states = [optimizer.state_dict() for optimizer in self.optimizers]
            torch.save(
                {"step": step, "model": self.model.state_dict(), "optimizers": states}, self.path.with_suffix(".new")
            )
            self.path.with_suffix(".new").replace(self.path)
            # A large model saves less often, so that saving stays under 2% of the time.
            self.due = started + max(CHECKPOINT_SECONDS, 50 * (time.monotonic() - started))
