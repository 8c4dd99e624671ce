"""Settings of the blocks that neither paper has."""

from dataclasses import dataclass, replace
from typing import Self

from ubp_dagster.models.settings import Scale, Schedule, Settings


@dataclass(frozen=True)
class PropensitySettings(Schedule):
    steps: int = 2000
    batch: int = 1024
    learning_rate: float = 5e-3
    warmup_steps: int = 50
    weight_decay: float = 0.1
    cool_down: bool = True
    hidden: int = 64
    origins: int = 16
    examples: int = 1_000_000
    items: int = 1000
    categories: int = 200
    components: int = 64  # that sum up the targets in no list

    def sized(self, scale: Scale) -> Self:
        if scale.size == "tiny":
            return replace(self, steps=60, batch=256, warmup_steps=2, hidden=16, origins=2, examples=20_000, items=150, components=8)
        # About three passes: with few outcomes, more would only memorize them.
        return replace(self, steps=min(self.steps, max(200, 3 * scale.examples // self.batch)))
