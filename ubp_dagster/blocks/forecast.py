"""What predictions are made from: a client's profile, and the pair model's view of that client."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ubp_dagster.blocks.fitted import Fitted
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.propensity import Scorer
from ubp_dagster.blocks.running import LEFT_OUT
from ubp_dagster.errors import UserError
from ubp_dagster.models import propensity
from ubp_dagster.models.pairs import FAMILIES, PURCHASE_COLUMNS
from ubp_dagster.models.timelines import DECAYS
from ubp_dagster.state import load_state

RANKED = {"category": "category", "sku": "item"}  # task -> the history's column


class Evidence(NamedTuple):
    """One row per client."""

    profiles: np.ndarray
    logits: np.ndarray  # per target
    purchases: np.ndarray  # the pair model's features of the client's purchases

    @property
    def has_bought(self) -> np.ndarray:
        return self.purchases[:, len(DECAYS)] > 0

    def anchors(self, task: str) -> np.ndarray:
        """Buyers get a calibration of their own: in most logs they are few, and churn is about them alone."""
        logit, buyer = self.logits[:, :1].astype(np.float32), self.has_bought[:, None]
        return np.hstack([logit, self.purchases] if task == "spend" else [logit, buyer, logit * buyer])


@dataclass(frozen=True)
class Witness:
    """Gathers evidence with one fitted model and one pair model."""

    fitted: Fitted
    scorer: Scorer

    @classmethod
    def of(cls, fitted: Fitted, pair_model: Path, device: str = "cpu") -> "Witness":
        state = load_state(pair_model)
        if LEFT_OUT in state:
            raise UserError(
                f"Predictions need purchases from before the last two horizons. Until then, {state[LEFT_OUT]}.\n"
                "Try a shorter --horizon."
            )
        return cls(fitted, Scorer(state, device))

    def evidence(self, history: History) -> Evidence:
        parts = []
        for shard in history.shards():
            snapshot = self.scorer.snapshot(shard)
            logits = [
                part.astype(np.float16) for part in propensity.logits(self.scorer.network, snapshot, self.scorer.market)
            ]
            profiles = self.fitted.fuse(self.fitted.blocks(shard.under(self.fitted.catalog)))
            parts.append((profiles, np.concatenate(logits), snapshot.clients[:, :PURCHASE_COLUMNS]))
        return Evidence(*map(np.concatenate, zip(*parts, strict=True)))

    def targets(self, task: str) -> Mapping[str, np.ndarray]:
        """`column` among the logits, `id`, and whether it is `listed`."""
        column = np.flatnonzero(self.scorer.targets.family == FAMILIES.index(task))
        table = self.scorer.state["targets"].take(column)
        return {"column": column, "id": table["id"].to_numpy(), "listed": table["listed"].to_numpy()}
