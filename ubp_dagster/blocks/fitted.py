"""A fitted model, which embeds any history with no training. Loading one never runs code from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ubp_dagster.blocks import running
from ubp_dagster.blocks.catalog import Catalog
from ubp_dagster.blocks.contract import Embed, Embedded
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.past import Past
from ubp_dagster.models.fusion import Scaler, fuse
from ubp_dagster.state import load_state


@dataclass(frozen=True)
class Fitted:
    catalog: Catalog
    scalers: dict[str, Scaler]
    embedders: dict[str, Embed]

    @classmethod
    def load(cls, folders: Mapping[str, Path], device: str = "cpu") -> "Fitted":
        """`folders` holds `catalog`, `fusion` and each block."""
        scalers = load_scalers(folders["fusion"])
        embedders = {name: running.embedder(name, load_state(folders[name]), device) for name in scalers}
        return cls(Catalog.load(load_state(folders["catalog"])), scalers, embedders)

    def history(self, past: Past) -> History:
        """`past.db` also holds `given_items`, which may describe items that are new to the model."""
        return History.of(past, self.catalog.extended(past.db))

    def blocks(self, history: History) -> dict[str, Embedded]:
        return {name: embed(history) for name, embed in self.embedders.items()}

    def fuse(self, blocks: Mapping[str, Embedded]) -> np.ndarray:
        return fuse(self.scalers, {name: block.values for name, block in blocks.items()})

    def shards(self, history: History) -> Iterator[np.ndarray]:
        return (self.fuse(self.blocks(shard)) for shard in history.shards())


def load_scalers(folder: Path) -> dict[str, Scaler]:
    return {name: Scaler(**state) for name, state in load_state(folder).items()}
