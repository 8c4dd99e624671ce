"""Look-alikes of a client, or of an audience."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from ubp_dagster.errors import UserError
from ubp_dagster.evaluation.entry import EMBEDDINGS, load_entry
from ubp_dagster.fingerprints import code_version, digest
from ubp_dagster.home import Home
from ubp_dagster.limits import machine_limits
from ubp_dagster.models.factorization import unit
from ubp_dagster.models.neighbours import ExactIndex, ListIndex, directions, needs_lists
from ubp_dagster.store import Facts, Store

INDEX = "index.faiss"


class LookAlikes:
    """A folder's profiles, loaded once for many queries. A large folder's index is kept in UBP_HOME."""

    def __init__(self, folder: str | Path, home: str | Path | None = None) -> None:
        self.folder = Path(folder)
        self.ids, self.embeddings = load_entry(self.folder)
        self._order = np.argsort(self.ids)
        self._index = self._stored_index(Home.at(home)) if needs_lists(self.embeddings) else ExactIndex(self.embeddings)

    def rows_of(self, clients: Sequence[int | str]) -> np.ndarray:
        """-1 for a client with no profile."""
        texts = np.array([str(client) for client in clients])
        wanted = texts
        if self.ids.dtype.kind == "i":
            wanted = np.array(
                [
                    int(text) if text.lstrip("-").isdecimal() and len(text) < 20 and abs(int(text)) < 2**63 else 0
                    for text in texts
                ]
            )
        rows = self._order[np.searchsorted(self.ids, wanted, sorter=self._order).clip(max=len(self.ids) - 1)]
        return np.where(self.ids[rows].astype(str) == texts, rows, -1)

    def of(self, clients: int | str | Sequence[int | str], top: int = 10) -> pa.Table:
        """`client_id` and `similarity`: the other clients nearest to the seeds' mean direction."""
        clients = [clients] if isinstance(clients, int | str | np.integer) else list(clients)
        seeds = np.unique(self.rows_of(clients)) if clients else np.empty(0, int)
        if not len(seeds := seeds[seeds >= 0]):
            raise UserError(
                f"{self.folder} has no profile for "
                + (f'client "{clients[0]}".' if len(clients) == 1 else "any of the seeds.")
            )
        query = unit(directions(self.embeddings[seeds]).mean(0, keepdims=True))
        (cosines,), (rows,) = self._index.search(query, top + len(seeds))
        kept = np.flatnonzero(~np.isin(rows, seeds) & (rows >= 0))[:top]
        return pa.table({"client_id": self.ids[rows[kept]], "similarity": cosines[kept]})

    def _stored_index(self, home: Home) -> ListIndex:
        def build(folder: Path, workspace: Path) -> Facts:
            ListIndex.build(self.embeddings).save(folder / INDEX)
            return {}

        status = (path := (self.folder / EMBEDDINGS).resolve()).stat()
        fingerprint = digest(code_version(ListIndex.__module__), path, status.st_size, status.st_ctime_ns)
        with machine_limits("indexing the profiles"):
            return ListIndex.load(Store(home).make(fingerprint, build).folder / INDEX)


def similar(
    folder: str | Path, clients: int | str | Sequence[int | str], top: int = 10, *, home: str | Path | None = None
) -> pa.Table:
    """The `top` clients most like one client, or like a list of seeds."""
    return LookAlikes(folder, home).of(clients, top)
