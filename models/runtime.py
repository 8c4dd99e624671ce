"""Where a computation runs and whom it tells of its progress."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from ubp_dagster.errors import UserError

Item = TypeVar("Item")
Done = TypeVar("Done")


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


def drawn_early(items: Iterable[Item], count: int) -> Iterator[Item]:
    """The items in order, each once `count` more have been drawn. For items whose drawing starts some work."""
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting


def in_threads(
    work: Callable[[Item], Done], items: Iterable[Item], threads: int, start: Callable[[], None] | None = None
) -> Generator[Done, None, None]:
    """Works on the next items while the caller uses this one's result, and holds no more results than that."""
    pool = ThreadPoolExecutor(threads, initializer=start)
    try:
        yield from (future.result() for future in drawn_early((pool.submit(work, item) for item in items), threads))
    finally:
        pool.shutdown(cancel_futures=True)


def infer(work: Callable[[Item], Done], batches: Sequence[Item], device: str) -> Iterator[Done]:
    """A CPU works on a batch per core, since torch shares a small batch's work badly. A GPU is fed by two threads."""
    import torch

    threads, work = torch.get_num_threads(), torch.inference_mode()(work)
    if len(batches) == 1:
        yield work(batches[0])
        return
    try:
        yield from in_threads(work, batches, threads if device == "cpu" else 2, lambda: torch.set_num_threads(1))
    finally:
        torch.set_num_threads(threads)  # it is also the default for new threads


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
