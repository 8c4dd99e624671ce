"""Ablations: a study's variants over seeds and cutoffs."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Any, Unpack

from ubp_dagster import launching
from ubp_dagster.api.project import Data, Options, open_pipeline
from ubp_dagster.assets import blocks, evaluation
from ubp_dagster.errors import UserError
from ubp_dagster.evaluation.intervals import Estimate
from ubp_dagster.models.runtime import resolve_device
from ubp_dagster.pipeline import Pipeline
from ubp_dagster.steps.scores import load_estimates
from ubp_dagster.studies import STUDIES
from ubp_dagster.tracking import Tracker


def ablate(
    data: "Data | None", study: str, *, seeds: int = 2, last: int = 2, **options: Unpack[Options]
) -> dict[str, Any]:
    """Each variant's scores, averaged over `seeds` seeds and the `last` cutoffs that can be scored."""
    if study not in STUDIES:
        raise UserError(f'There is no study "{study}". The studies are {", ".join(STUDIES)}.')
    base = replace(open_pipeline(data, **options), variant=True)
    config, reading, variants = base.config, launching.read(base), STUDIES[study].variants
    if config.size != "paper" and resolve_device(config.device) == "cpu":
        variants = STUDIES[study].on_cpu or variants
    days = [base.backtest_cutoff() - timedelta(config.horizon * step) for step in range(last)]
    if reason := base.why_unscored(days[-1]):
        raise UserError(f"{days[-1]} can't be scored: {reason}." + " Try --last 1." * (last > 1))
    tracker, estimates, skipped = Tracker(base.home), {}, {}
    for name, changes in variants.items():
        base.say(f"Variant: {name}")
        pipelines = [base.with_config(config.changed(changes, {"seed": config.seed + seed})) for seed in range(seeds)]
        try:
            runs = [_scores(pipeline, day) for day in days for pipeline in pipelines]
        except _Unscored as reason:
            skipped[name] = str(reason)
            continue
        estimates[name] = {
            task: Estimate.mean(run[task] for run in runs) for task in runs[0] if all(task in run for run in runs)
        }
        tags = {
            "study": study,
            "variant": name,
            "cutoff": ",".join(map(str, days)),
            "seeds": seeds,
            "preset": changes["preset"],
        }
        tracker.log(
            f"{study}: {name}", tags, {"metrics": {task: found.value for task, found in estimates[name].items()}}
        )
    if not estimates:
        raise UserError(f"No variant of `{study}` can be scored: {next(iter(skipped.values()))}.")
    first = next(iter(estimates.values()))
    return {
        "title": STUDIES[study].title,
        "cutoffs": [str(day) for day in days],
        "seeds": seeds,
        "simulated": reading.simulated,
        "variants": {
            name: {task: found.interval() for task, found in tasks.items()}
            | {"change": (tasks["mean"] - first["mean"]).interval()}
            for name, tasks in estimates.items()
        },
        "skipped": skipped,
    }


class _Unscored(Exception):
    """The data can't support a variant."""


def _scores(pipeline: Pipeline, day: date) -> dict[str, Estimate]:
    config = pipeline.config
    if len(config.chosen_blocks) == 1:
        launching.materialize(pipeline, "ablate", [model := blocks.model(config, config.chosen_blocks[0])], day)
        if reason := pipeline.result(model, day).facts.get("left_out"):
            raise _Unscored(reason)
    launching.materialize(pipeline, "ablate", [step := evaluation.scores(config, baselines=())], day)
    if "mean" not in (found := load_estimates(pipeline.result(step, day).folder)):
        raise _Unscored("no task has enough labels")
    return found
