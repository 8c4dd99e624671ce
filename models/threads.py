"""Ordered work in threads, a bounded distance ahead of whoever uses the results."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")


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
