"""Explains one client's prediction, from the inputs of the step that makes it."""

import numpy as np
import pyarrow as pa
from scipy.special import expit

from ubp_dagster.blocks import explanation
from ubp_dagster.blocks.explanation import Effect
from ubp_dagster.blocks.forecast import RANKED, Witness
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.outcomes import positions
from ubp_dagster.errors import UserError
from ubp_dagster.evaluation.names import OWN
from ubp_dagster.models.heads import Head
from ubp_dagster.state import load_state
from ubp_dagster.steps.job import Job
from ubp_dagster.steps.own_task import history_at
from ubp_dagster.steps.predictors import load_fitted
from ubp_dagster.steps.source import open_history


def explain_client(job: Job, client: str, task: str, target: str | None) -> tuple[str | None, float, pa.Table]:
    """The target, the prediction and the effects."""
    fitted, heads = load_fitted(job), load_state(job.path("predictors"))
    with history_at(job, fitted, job.cutoff) if task == OWN else open_history(job) as everyone:
        history = _only(everyone, client)
        if task == OWN:
            head = Head(**heads[OWN])
            value = head(np.empty((1, 0)), fitted.fuse(fitted.blocks(history)))[0]
            return None, float(value), _table(list(explanation.of_profile(fitted, head, history)))
        witness = Witness.of(fitted, job.path("pairs"))
        evidence = witness.evidence(history)
        if task in RANKED:
            targets, (shift, slope) = witness.targets(task), heads[task]
            logits = evidence.logits[0, targets["column"]].astype(np.float32)
            place = int(
                np.argmax(logits) if target is None else positions(np.array([target]), targets["id"].astype(str))[0]
            )
            if place < 0:
                raise UserError(
                    f'"{target}" isn\'t among the {len(logits):,} most bought, which are the ones predicted.'
                )
            effects = list(explanation.of_pair_model(witness.scorer, history, targets["column"][place], slope))
            return targets["id"][place], float(expit(shift + slope * logits[place])), _table(effects)
        if task == "churn" and not evidence.has_bought[0]:
            raise UserError(f'Client "{client}" has never bought, so can\'t churn. Try --task purchase.')
        head = Head(**heads["spend" if task == "spend" else "purchase"])
        value = float(head(evidence.anchors(task), evidence.profiles)[0])
        slope, *further = head.of_anchors
        slope += 0 if task == "spend" else further[1] * evidence.has_bought[0]
        effects = [
            *explanation.of_pair_model(
                witness.scorer, history, 0, slope, np.array(further) if task == "spend" else None
            ),
            *explanation.of_profile(fitted, head, history.under(fitted.catalog)),
        ]
        return (None, 1 - value, _table(effects, -1)) if task == "churn" else (None, value, _table(effects))


def _only(history: History, client: str) -> History:
    row = positions(np.array([client]), history.ids)
    if row[0] < 0:
        raise UserError(f'The data has no event of client "{client}" before {history.past.cutoff}.')
    return history.among(row)


def _table(effects: list[Effect], sign: int = 1) -> pa.Table:
    """Effects of one name are summed. The largest comes first."""
    merged: dict[tuple[str, str | None], Effect] = {}
    for effect in effects:
        before = merged[effect[:2]].effect if effect[:2] in merged else 0
        merged[effect[:2]] = effect._replace(effect=before + sign * effect.effect)
    rows = [it._asdict() for it in sorted(merged.values(), key=lambda it: -abs(it.effect)) if it.effect]
    return pa.Table.from_pylist(
        rows, pa.schema({"block": pa.string(), "feature": pa.string(), "value": pa.float64(), "effect": pa.float64()})
    )
