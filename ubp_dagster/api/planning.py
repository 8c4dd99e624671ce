"""What a run would build, without building it."""

from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple, Unpack

from ubp_dagster.api.building import Schedule
from ubp_dagster.api.project import Data, Options, open_pipeline
from ubp_dagster.assets.step import Step, upstream
from ubp_dagster.blocks.contract import TRAINING_EVENTS
from ubp_dagster.blocks.registry import BLOCKS
from ubp_dagster.models.settings import Scale, SequenceSettings
from ubp_dagster.pipeline import Pipeline

# Rough, from runs on two cores: a fixed part, and a part per million events.
SECONDS = {
    "blocks.fit": (2, 3),
    "blocks.embed": (0.3, 1.5),
    "selection.select": (10, 0),
    "scores.score_blocks": (10, 0),
}
OTHER_SECONDS, NETWORK_SECONDS = (0.5, 0.3), 15
TYPICAL_CHUNK = 50  # events; the true length is known only once the history is cut
FLOPS = {"cpu": 4e10, "cuda": 1e14}


class Planned(NamedTuple):
    cutoff: date
    asset: str
    size: str
    seconds: float


def dry_run(
    data: "Data | None" = None, *, cutoff: date | str | None = None, evaluate: bool = True, **options: Unpack[Options]
) -> list[Planned]:
    """The stale assets. It reads the source, since what is stale depends on the events."""
    pipeline = open_pipeline(data, **options)
    planned: dict[str, Planned] = {}
    for day, targets in Schedule.of(pipeline, cutoff, evaluate).targets.items():
        for step in upstream(targets).values():
            if not pipeline.find(step, day):
                planned.setdefault(pipeline.fingerprint(step, day), _plan(pipeline, step, day))
    return list(planned.values())


def _plan(pipeline: Pipeline, step: Step, cutoff: date) -> Planned:
    config, reading = pipeline.config, pipeline.reading
    end = cutoff - timedelta(step.lag * config.horizon)
    events = sum(sum(facts.counts.values()) for day, facts in reading.days.items() if day < end)
    fixed, per_million = SECONDS.get(step.build, OTHER_SECONDS)
    sampled = config.size != "paper" and (step.build == "blocks.fit" or "sample" in step.inputs)
    seconds, size = fixed + per_million * (min(events, TRAINING_EVENTS) if sampled else events) / 1e6, ""
    if step.build == "blocks.fit" and BLOCKS[name := step.settings["block"]].torch:
        device = pipeline.device(step)
        scale = Scale(config.size, max(events, 1), events // TYPICAL_CHUNK + 1, device != "cpu")
        settings = replace(BLOCKS[name].settings().sized(scale), **step.settings["overrides"])
        if isinstance(settings, SequenceSettings):
            parameters = settings.transformer_parameters
            size = f"{settings.layers} x {settings.hidden}, {parameters:,} transformer parameters"
            tokens = settings.steps * settings.batch * TYPICAL_CHUNK
            seconds += 6 * parameters * tokens / FLOPS[device.partition(":")[0]]
        seconds += NETWORK_SECONDS * {"tiny": 0.1, "auto": 1, "paper": 100}[config.size]
    return Planned(cutoff, step.name, size, seconds)
