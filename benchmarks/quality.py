"""Scores the default profile beside its rivals, on the same clients and labels, under the `linear` probe.

python -m benchmarks.quality DATA [--items FILE] [--last N] [--seeds N] [--presets ambitious,uec]
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import click
import numpy as np

from benchmarks import rivals
from ubp_dagster import launching
from ubp_dagster.api.project import open_pipeline
from ubp_dagster.assets import evaluation, profile, source
from ubp_dagster.assets.step import upstream
from ubp_dagster.cli import flags
from ubp_dagster.evaluation import linear
from ubp_dagster.evaluation.entry import load_entry
from ubp_dagster.evaluation.intervals import Estimate
from ubp_dagster.evaluation.names import CHALLENGE_TASKS
from ubp_dagster.evaluation.tasks import Labels
from ubp_dagster.pipeline import Pipeline
from ubp_dagster.report.tables import interval, short, table
from ubp_dagster.state import load_state
from ubp_dagster.steps.source import open_history

System = tuple[str, np.ndarray, np.ndarray, float]  # name, ids, embeddings, seconds


def built(pipeline: Pipeline, day: date, name: str, changes: dict[str, Any]) -> System:
    variant = pipeline.with_config(pipeline.config.changed(changes))
    launching.materialize(variant, "benchmark", [step := profile.profile(variant.config)], day)
    seconds = sum(variant.result(it, day).facts["seconds"] for it in upstream([step]).values())
    return name, *load_entry(variant.result(step, day).folder), seconds


def systems(pipeline: Pipeline, day: date, seeds: int, presets: list[str]) -> Iterator[System]:
    for seed in range(seeds):
        yield built(pipeline, day, "auto", {"seed": seed})
    for preset in presets:
        yield built(pipeline, day, preset, {"preset": preset})
    yield built(pipeline, day, "organizers' baseline", {"blocks": ["challenge_baseline"]})
    yield (rfm := built(pipeline, day, "rfm", {"blocks": ["rfm"]}))
    _, ids, columns, seconds = rfm
    inputs = {role: pipeline.result(step, day) for role, step in source.described_history(pipeline.config).items()}
    made = {}
    with pipeline.scratch_job(day, inputs) as job, open_history(job) as history:
        for rival in (rivals.counts, rivals.als, rivals.boosted):
            began = time.perf_counter()
            made[rival.__name__] = rival(history, columns), seconds + time.perf_counter() - began
            yield rival.__name__, ids, *made[rival.__name__]
    (logits, slow), (factors, quick) = made["boosted"], made["als"]
    yield "boosted + als", ids, np.hstack([logits, factors[:, -64:]]), slow + quick - seconds


@click.command(help=__doc__)
@click.argument("data")
@click.option("--last", default=2, help="Cutoffs, two horizons apart.")
@click.option("--seeds", default=3)
@click.option("--presets", default="")
@flags.reading
def main(data: str, last: int, seeds: int, presets: str, **options: Any) -> None:
    pipeline = open_pipeline(data, **options)
    pipeline.variant = True
    launching.read(pipeline)
    days = [pipeline.backtest_cutoff() - timedelta(2 * pipeline.config.horizon * step) for step in range(last)]
    scores, times, averaged = defaultdict(list), defaultdict(list), {"mean"}
    for day in days:
        launching.materialize(pipeline, "benchmark", [step := evaluation.labels(pipeline.config)], day)
        labels = Labels.load(load_state(pipeline.result(step, day).folder))
        for name, ids, embeddings, seconds in systems(pipeline, day, seeds, presets.split(",") if presets else []):
            probed = linear.Probe(embeddings, labels.tasks(ids, CHALLENGE_TASKS)[0]).scores()
            averaged.update(probed.averaged)
            scores[name].append(probed.with_mean())
            times[name].append(seconds)
    tasks = [task for task in scores["auto"][0] if task in averaged and all(task in run for run in scores["auto"])]
    means = {name: {task: Estimate.mean(run[task] for run in runs) for task in tasks} for name, runs in scores.items()}
    rows = [
        [name, *(f"{found[task].value:.4f}" for task in tasks),
         interval((means["auto"]["mean"] - found["mean"]).interval(), "+") * (name != "auto"),
         f"{np.mean(times[name]):.0f}"]
        for name, found in means.items()
    ]  # fmt: skip
    print(f"AUROC at {', '.join(map(str, days))}; `auto` over {seeds} seed(s)\n")
    print(table(rows, ["system", *map(short, tasks), "gain of `auto`", "seconds"], "github"))


if __name__ == "__main__":
    main()
