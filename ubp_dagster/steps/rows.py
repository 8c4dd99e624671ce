"""A matrix with one row per client, on disk. It is written and read in shards, so memory stays bounded."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ubp_dagster.models.ragged import batches

ROWS = "rows.npy"
ROWS_AT_ONCE = 25_000


def write_rows(path: Path, clients: int, shards: Iterable[np.ndarray]) -> None:
    with path.open("wb") as file:
        for shard in shards:
            if not file.tell():
                header = {"descr": shard.dtype.str, "fortran_order": False, "shape": (clients, shard.shape[1])}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(np.ascontiguousarray(shard).data)
        if not file.tell():
            np.save(file, np.empty((0, 0), np.float32))


def read_rows(path: Path, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
    """An array of rows must ascend."""
    if isinstance(rows, slice):
        return np.array(np.load(path, mmap_mode="r")[rows])
    # Mapped anew for each shard, since pages count against the process for as long as they are mapped.
    parts = np.split(rows, np.flatnonzero(np.diff(rows // ROWS_AT_ONCE)) + 1)
    return np.concatenate([np.load(path, mmap_mode="r")[part] for part in parts])


def shards_of(clients: int) -> list[slice]:
    return batches(clients, ROWS_AT_ONCE)
