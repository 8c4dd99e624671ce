"""Where a computation runs and whom it tells of its progress."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


@dataclass(frozen=True)
class Runtime:
    name: str = "model"
    seed: int = 0
    device: str = "cpu"
    checkpoint: Path | None = None
    report: Callable[[int, dict[str, float]], None] = lambda step, losses: None

    @property
    def gpu(self) -> bool:
        return self.device == "cuda"

    def progress(self, items: Sequence[Item], unit: str) -> Iterable[Item]:
        # A log file gets a line now and then, a terminal a live bar.
        pause = 0.5 if sys.stderr.isatty() else 30
        return tqdm(items, f"  {self.name}", unit=unit, leave=False, delay=4 * min(pause, 8), mininterval=pause, maxinterval=60)
