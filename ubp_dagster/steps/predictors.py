"""Fits the heads that predict the next horizon, and backtests them.

Heads learn from the last two horizons. Both are embedded by the model from before them, since a later one has seen
their outcomes. For the same reason, each horizon's logits come from the pair model of its own first day.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from ubp_dagster.blocks.fitted import Fitted
from ubp_dagster.blocks.forecast import RANKED, Evidence, Witness
from ubp_dagster.blocks.outcomes import Outcomes, positions
from ubp_dagster.evaluation.quality import enough_of_each, quality_of, ranking_quality
from ubp_dagster.models.heads import FOLDS, Head, Link, calibration
from ubp_dagster.models.ragged import sample
from ubp_dagster.state import State, save_state
from ubp_dagster.steps.job import PREFIXES, Job
from ubp_dagster.steps.source import open_history
from ubp_dagster.store import Facts

TRAINED_CLIENTS = 50_000  # per horizon
LINKS: dict[str, Link] = {"purchase": "logit", "spend": "log"}


@dataclass(frozen=True)
class Period:
    witness: Witness
    evidence: Evidence
    outcomes: Outcomes
    folds: np.ndarray

    def labels(self, task: str) -> np.ndarray:
        if task in RANKED:
            return self.outcomes.bought_among(RANKED[task], self.witness.targets(task)["id"].tolist())
        return self.outcomes.spend() if task == "spend" else self.outcomes.bought().astype(float)

    def logits(self, task: str) -> np.ndarray:
        return self.evidence.logits[:, self.witness.targets(task)["column"]]


def load_fitted(job: Job) -> Fitted:
    return Fitted.load({name: result.folder for name, result in job.group("model").items()}, job.runtime.device)


def fit_predictors(job: Job, horizon: int) -> Facts:
    fitted = load_fitted(job)
    first, last = (_period(job, fitted, lag, horizon) for lag in (2, 1))
    state: State = {}
    backtest: dict[str, Any] = {}
    for task in LINKS:
        if not all(enough_of_each(period.labels(task) > 0, task == "spend") for period in (first, last)):
            continue
        state[task] = vars(_head(task, first, last))
        predicted, labels = _head(task, first)(last.evidence.anchors(task), last.evidence.profiles), last.labels(task)
        backtest[task] = quality_of(labels, predicted, binary=task == "purchase")
        if task == "purchase":
            buyers = last.evidence.has_bought
            backtest["churn"] = quality_of(1 - labels[buyers], 1 - predicted[buyers], binary=True)
    for task in RANKED:
        logits, bought = ([of(period, task) for period in (first, last)] for of in (Period.logits, Period.labels))
        if bought[1].any():
            state[task] = calibration(logits[1], bought[1])
            shift, slope = calibration(logits[0], bought[0])
            listed = last.witness.targets(task)["listed"]
            backtest[task] = ranking_quality(bought[1], expit(shift + slope * logits[1].astype(np.float32)), listed)
    save_state(state, job.folder)
    return {"backtest": backtest, "summary": ", ".join(backtest)}


def _period(job: Job, fitted: Fitted, lag: int, horizon: int) -> Period:
    witness = Witness.of(fitted, job.path(f"{PREFIXES[lag]}pairs"), job.runtime.device)
    with (
        open_history(job, PREFIXES[lag]) as before,
        open_history(job, PREFIXES[lag - 1]) as after,
        open_history(job) as now,
    ):
        # A listed client with no event yet is listed for what they did later.
        known = before.select("uses/known_clients.sql")["client"].to_numpy()
        history = before.among(known[sample(len(known), TRAINED_CLIENTS)])
        # Under the earlier catalog, so that outcomes and targets agree on categories.
        outcomes = Outcomes.of(after.under(before.catalog), horizon).take(positions(history.ids, after.ids))
        return Period(witness, witness.evidence(history), outcomes, positions(history.ids, now.ids) % FOLDS)


def _head(task: str, *periods: Period) -> Head:
    parts = [(it.evidence.anchors(task), it.evidence.profiles, it.labels(task), it.folds) for it in periods]
    anchors, profiles, labels, folds = map(np.concatenate, zip(*parts, strict=True))
    # The shop's level drifts with the season, so the earlier horizon gets one of its own, which predictions leave out.
    earlier = np.arange(len(labels)) < len(labels) - len(periods[-1].folds)
    head = Head.fit(LINKS[task], np.column_stack([anchors, earlier]), profiles, labels, folds)
    return replace(head, of_anchors=head.of_anchors[:-1])
