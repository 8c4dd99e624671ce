"""Opens the folder that a reading filled."""

import json
from pathlib import Path

import numpy as np

from ubp_dagster.database import Connection, parquet_view

EVENT_FILES = "events.json"


def event_files(folder: Path) -> list[Path]:
    """Each has only the columns that its source fills, except the first, which has all of them and no rows."""
    return [folder / place for place in json.loads((folder / EVENT_FILES).read_bytes())]


def events_view(db: Connection, name: str, files: list[Path]) -> None:
    parquet_view(db, name, files, "* replace (coalesce(quantity, 1) as quantity)")


def open_events(db: Connection, folder: Path) -> None:
    """Shows it as `events` and `given_items`."""
    events_view(db, "events", event_files(folder))
    parquet_view(db, "given_items", [folder / "items.parquet"])


def listed_clients(folder: Path, name: str = "relevant_clients") -> np.ndarray | None:
    """One of the challenge's lists of clients, where the source has it."""
    path = folder / "lists" / f"{name}.npy"
    return np.load(path) if path.exists() else None
