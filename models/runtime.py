"""Where a computation runs and whom it tells of its progress."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from ubp_dagster.errors import UserError

Item = TypeVar("Item")


def _tell_nobody(step: int, losses: dict[str, float]) -> None:
    """Not a lambda, so that a runtime can be sent to another process."""


@dataclass(frozen=True)
class Runtime:
    name: str = "model"
    seed: int = 0
    device: str = "cpu"
    checkpoint: Path | None = None
    report: Callable[[int, dict[str, float]], None] = _tell_nobody
    quiet: bool = False
    rank: int = 0  # among the processes that train one model
    processes: int = 1

    @property
    def gpu(self) -> bool:
        return self.device == "cuda"

    def progress(self, items: Sequence[Item], unit: str) -> Iterable[Item]:
        # A log file gets a line now and then, a terminal a live bar.
        pause = 0.5 if sys.stderr.isatty() else 30
        return tqdm(
            items,
            f"  {self.name}",
            unit=unit,
            leave=False,
            delay=4 * min(pause, 8),
            mininterval=pause,
            maxinterval=60,
            disable=self.quiet,
        )


@cache
def resolve_device(requested: str) -> str:
    if requested == "cpu":
        return requested
    import torch

    if requested == "cuda" and not torch.cuda.is_available():
        raise UserError("torch finds no CUDA device. Use --device cpu, or install a CUDA build of torch.")
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_bfloat16(device: str) -> bool:
    """On a CPU without hardware for it, bfloat16 is hundreds of times slower than float32, so no CPU uses it."""
    import torch

    return device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
