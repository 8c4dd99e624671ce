"""Predictions for a folder's clients, and what drives them."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ubp_dagster import cutoffs, launching
from ubp_dagster.api.building import Profiles
from ubp_dagster.api.project import Data, Options, is_path, open_pipeline
from ubp_dagster.assets import predictions as assets
from ubp_dagster.assets.step import Step
from ubp_dagster.errors import UserError
from ubp_dagster.evaluation.names import OWN, PREDICTED, PROPENSITY
from ubp_dagster.limits import machine_limits
from ubp_dagster.pipeline import Pipeline
from ubp_dagster.store import Result

ALIASES = {"item": "sku", "conversion": "purchase"}


@dataclass(frozen=True)
class Predictions:
    task: str
    cutoff: date
    horizon: int
    table: pa.Table
    quality: dict[str, Any]  # of the backtest, or of cross-validation for the user's own labels
    simulated: bool


def predict(
    folder: str | Path, task: Data = "churn", *, top: int = assets.TOP, label_date: date | str | None = None,
    data: "Data | None" = None, **options: Unpack[Options],
) -> Predictions:  # fmt: skip
    """`task` is churn, purchase, spend, category or sku, or a table of the user's own labels."""
    asked = _Asked.of(folder, task, label_date, data, options)
    step = asked.own or assets.predictions(asked.pipeline.config, top)
    result = asked.built(step)
    table = pq.read_table(result.folder / f"{asked.task}.parquet")
    if "rank" not in table.column_names:
        table = table.sort_by([(table.column_names[1], "descending")])
    pipeline, quality = asked.pipeline, result.facts["backtest"][asked.task]
    return Predictions(asked.task, asked.cutoff, pipeline.config.horizon, table, quality, pipeline.reading.simulated)


def explain(
    folder: str | Path, client: int | str, task: Data = "churn", *, target: str | None = None,
    label_date: date | str | None = None, data: "Data | None" = None, **options: Unpack[Options],
) -> "Explanation":  # fmt: skip
    """What drives one client's prediction. For category and sku, that of `target`, or of the client's first choice."""
    from ubp_dagster.steps.explaining import explain_client

    asked = _Asked.of(folder, task, label_date, data, options)
    if str(client) not in Profiles(Path(folder)).client_ids.astype(str):
        raise UserError(f'{folder} has no profile for client "{client}".')
    pipeline = asked.pipeline
    step = asked.own or assets.predictions(pipeline.config)
    heads = asked.built(asked.own or step.inputs["predictors"])
    launching.materialize(pipeline, "predict", [it for it in step.inputs.values() if it.partitioned], asked.partition)
    inputs = {role: pipeline.result(needed, asked.partition) for role, needed in step.inputs.items()}
    with machine_limits("explaining"), pipeline.scratch_job(asked.cutoff, inputs | {"predictors": heads}) as job:
        about, value, table = explain_client(job, str(client), asked.task, target)
    return Explanation(str(client), asked.task, about, value, table)


@dataclass(frozen=True)
class Explanation:
    client: str
    task: str
    target: str | None
    prediction: float
    table: pa.Table  # block, feature (null for the block's total), value, and effect on the log odds or log spend


@dataclass(frozen=True)
class _Asked:
    pipeline: Pipeline
    task: str
    cutoff: date
    partition: date
    own: Step | None = None

    @classmethod
    def of(
        cls, folder: str | Path, task: Data, label_date: date | str | None, data: "Data | None", options: Options
    ) -> "_Asked":
        name = task.removeprefix(PROPENSITY) if isinstance(task, str) else ""
        name = ALIASES.get(name, name)
        if name not in PREDICTED and is_path(task) and not Path(str(task)).is_file():
            raise UserError(f'"{task}" is neither a file of labels nor one of {", ".join(PREDICTED)}.')
        pipeline, cutoff = reopen(folder, data, options)
        config, first_day = pipeline.config, pipeline.reading.first_day
        if name in PREDICTED:
            if cutoff - timedelta(2 * config.horizon + 3) < first_day:
                raise UserError(
                    f"Predictions learn from the last {2 * config.horizon} days and need a history before those,"
                    f" but the data starts on {first_day}. Try a shorter --horizon."
                )
            return cls(pipeline, name, cutoff, cutoff)
        from ubp_dagster.client_lists import read_labels
        from ubp_dagster.reading.frames import save_frame

        labels = read_labels(task, config.source, str(cutoffs.as_date(label_date)) if label_date else None)
        first = min(np.min(labels["date"].to_numpy()).item(), cutoff)
        cutoffs.require_history(pipeline.reading, first)
        with machine_limits("saving the labels"):
            saved = save_frame(labels, pipeline.home.folder("frames"))
        pipeline.variant = True  # labels are one call's, and no cutoff's
        return cls(pipeline, OWN, cutoff, first, assets.own_predictions(config, saved, first, cutoff))

    def built(self, step: Step) -> Result:
        launching.materialize(self.pipeline, "predict", [step], self.partition)
        result = self.pipeline.result(step, self.partition)
        if self.task not in result.facts["backtest"]:
            raise UserError(f"`{self.task}` can't be learned: the last two horizons hold too few of its outcomes.")
        return result


def reopen(folder: str | Path, data: "Data | None", options: Options) -> tuple[Pipeline, date]:
    """The pipeline that built a folder, and the folder's cutoff."""
    profiles = Profiles(Path(folder))
    pipeline = open_pipeline(data, profiles.config, **options)
    pipeline.variant = pipeline.config != pipeline.home.recorded()
    cutoffs.require_history(launching.read(pipeline), profiles.cutoff)
    return pipeline, profiles.cutoff
