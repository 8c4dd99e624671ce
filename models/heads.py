"""Calibrated predictions from a few strong columns, the anchors, and whatever a profile adds to them."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Literal

import numpy as np
from scipy.special import expit

from ubp_dagster.models import ridge

Link = Literal["logit", "log", "identity"]
FOLDS = 5


@dataclass(frozen=True)
class Head:
    """A generalized linear model. Its terms add up, which is what explains a prediction."""

    link: Link
    bias: float
    of_anchors: np.ndarray
    of_profile: np.ndarray
    centre: np.ndarray  # of the profiles

    @classmethod
    def fit(
        cls, link: Link, anchors: np.ndarray, profiles: np.ndarray, labels: np.ndarray, folds: np.ndarray
    ) -> "Head":
        """Ridge regression learns what the anchors miss. Its say is set by its predictions on unseen folds."""
        bias, weights = glm(link, anchors, labels)
        expected = _mean(link, anchors @ weights + bias)
        missed = labels - expected
        if link == "log":  # relative, or a few large orders would decide everything
            missed = np.minimum(missed / (expected + labels.mean()), 5)
        centre = profiles.mean(0, np.float64).astype(np.float32)
        held = [folds == fold for fold in np.unique(folds)]
        moments = [ridge.Moments.of(profiles[own] - centre, missed[own, None]) for own in held]
        total, unseen = reduce(add, moments), np.zeros((len(labels), 1))
        for own, part in zip(held, moments, strict=True):
            unseen[own] = ridge.fit(total - part).deviations(profiles[own] - centre)
        joint_bias, joint = glm(link, np.hstack([anchors, unseen]), labels)
        if joint[-1] <= 0:
            return cls(link, bias, weights, np.zeros_like(centre), centre)
        of_profile = ridge.fit(total).weights[:, 0] * np.float32(joint[-1])
        return cls(link, joint_bias, joint[:-1], of_profile, centre)

    def __call__(self, anchors: np.ndarray, profiles: np.ndarray) -> np.ndarray:
        return _mean(self.link, self.bias + anchors @ self.of_anchors + (profiles - self.centre) @ self.of_profile)


def glm(
    link: Link, columns: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """The bias and the columns' weights, with a slight penalty."""
    from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge  # a second to import

    centre, spread = columns.mean(0, np.float64), columns.std(0, np.float64).clip(min=1e-9)
    unit = labels.mean() if link == "log" else 1  # so that the penalty doesn't depend on the currency
    model = {
        "logit": LogisticRegression(solver="newton-cholesky"),
        "log": PoissonRegressor(alpha=0.01, solver="newton-cholesky"),
        "identity": Ridge(),
    }[link]
    # A column of zeros, since there may be no others.
    model.fit(np.column_stack([(columns - centre) / spread, np.zeros(len(labels))]), labels / unit, weights)
    found = np.ravel(model.coef_)[:-1] / spread
    return float(np.ravel(model.intercept_)[0] + np.log(unit) - centre @ found), found


def calibration(logits: np.ndarray, bought: np.ndarray) -> tuple[float, float]:
    """The shift and slope that make a table of logits into probabilities. Negatives are thinned, for speed."""
    positives, step = logits[bought], logits.size // 500_000 + 1
    if not 0 < len(positives) < logits.size:
        return 0.0, 1.0
    negatives = logits[~bought & (np.random.default_rng(0).integers(step, size=logits.shape, dtype=np.uint16) == 0)]
    outcome = np.repeat([1.0, 0.0], [len(positives), len(negatives)])
    shift, (slope,) = glm("logit", np.append(positives, negatives)[:, None], outcome, np.where(outcome, 1, step))
    return (shift, float(slope)) if slope > 0 else (0.0, 1.0)


def _mean(link: Link, values: np.ndarray) -> np.ndarray:
    return expit(values) if link == "logit" else np.exp(values) if link == "log" else values
