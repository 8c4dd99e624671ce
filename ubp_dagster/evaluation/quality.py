"""How good some predictions were."""

import numpy as np

from ubp_dagster.evaluation import metrics
from ubp_dagster.evaluation.intervals import Estimate
from ubp_dagster.evaluation.tasks import FEWEST_POSITIVES


def enough_of_each(outcomes: np.ndarray, positives_suffice: bool = False) -> np.ndarray:
    positives = np.count_nonzero(outcomes, axis=0)
    return (positives >= FEWEST_POSITIVES) & (positives_suffice | (len(outcomes) - positives >= FEWEST_POSITIVES))


def quality_of(labels: np.ndarray, predicted: np.ndarray, binary: bool) -> dict:
    if not enough_of_each(labels != 0, positives_suffice=not binary):
        return {"clients": len(labels)}
    means = {"clients": len(labels), "predicted_mean": float(predicted.mean()), "observed_mean": float(labels.mean())}
    if not binary:
        return means | {"spearman": Estimate.of(*metrics.spearman(labels, predicted)).interval()}
    return means | {
        "auroc": Estimate.of(*metrics.auroc(labels[:, None] > 0, predicted[:, None])).interval(),
        "calibration_error": metrics.calibration_error(labels, predicted),
    }


def ranking_quality(bought: np.ndarray, predicted: np.ndarray, listed: np.ndarray) -> dict:
    """AUROC is the mean over the listed targets. The rest is about each client's first choice among all."""
    clients, first = np.arange(len(bought)), predicted.argmax(1)
    quality: dict = {
        "clients": len(bought),
        "predicted_mean": float(predicted[clients, first].mean()),
        "observed_mean": float(bought[clients, first].mean()),
    }
    if (judged := listed & enough_of_each(bought)).any():
        quality["auroc"] = Estimate.of(*metrics.auroc(bought[:, judged], predicted[:, judged])).interval()
    return quality
