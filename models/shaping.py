"""Turns the pair model's logits into columns that a simple model reads well.

Raw logits share one strong direction, how active the client is, and their spread lies mostly where a purchase is
unlikely. So activity gets a few columns of its own, and the rest say how far each target stands out for that client.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from ubp_dagster.models.factorization import principal_axes

POWER = 0.55  # between a logarithm (0) and a probability (1)
LEVEL_WEIGHT, CURVE_WEIGHT = 0.22, 0.085


@dataclass(frozen=True)
class Standouts:
    """One family's columns."""

    members: np.ndarray
    usual: np.ndarray  # each member's mean log probability
    centre: np.ndarray
    scale: np.ndarray
    axes: np.ndarray | None

    @classmethod
    def fit(cls, logits: np.ndarray, members: np.ndarray, weight: float, components: int) -> "Standouts":
        usual = log_expit(logits[:, members]).mean(0)
        _, lifts = _level_and_lifts(logits[:, members], usual)
        centre, scale = lifts.mean(0), lifts.std(0).clip(min=1e-4) ** -0.5
        scaled = (lifts - centre) * scale
        axes = principal_axes(scaled, components) if len(members) > components else None
        variance = np.var(scaled if axes is None else scaled @ axes, axis=0).sum()
        return cls(members, usual, centre, scale * np.float32(weight / max(variance, 1e-4) ** 0.5), axes)

    def __call__(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        level, lifts = _level_and_lifts(logits[:, self.members], self.usual)
        scaled = (lifts - self.centre) * self.scale
        return level, scaled if self.axes is None else scaled @ self.axes


@dataclass(frozen=True)
class Shaper:
    families: Sequence[Standouts]
    scale: np.ndarray  # of the activity columns

    @classmethod
    def fit(cls, logits: np.ndarray, families: Sequence[tuple[np.ndarray, float]], components: int) -> "Shaper":
        """`families` gives each one's targets and weight. The first target is any purchase."""
        fitted = [Standouts.fit(logits, members, weight, components) for members, weight in families if len(members)]
        activity = _activity(logits, [family(logits)[0] for family in fitted])
        weights = np.repeat(np.array([LEVEL_WEIGHT, CURVE_WEIGHT], np.float32), len(fitted) + 1)
        return cls(fitted, weights / activity.std(0).clip(min=1e-2))

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        parts = [family(logits) for family in self.families]
        return np.hstack([_activity(logits, [level for level, _ in parts]) * self.scale, *(part for _, part in parts)])


def _level_and_lifts(logits: np.ndarray, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    relative = np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits))) - usual  # log_expit, but vectorized
    level = relative.mean(1, keepdims=True)
    return level, np.expm1(POWER * np.minimum(relative - level, 10)) / POWER


def _activity(logits: np.ndarray, levels: list[np.ndarray]) -> np.ndarray:
    return np.hstack([logits[:, :1], *levels, expit(logits[:, :1]), *(np.exp(level.clip(max=4)) for level in levels)])
