"""A project's whole graph, with the sensor and the schedule that keep it fresh."""

from datetime import date

import dagster as dg

from ubp_dagster.assets import evaluation, predictions, profile, source, uses
from ubp_dagster.assets.factory import CUTOFFS
from ubp_dagster.assets.jobs import definitions_of
from ubp_dagster.assets.step import Step, upstream
from ubp_dagster.config import Config
from ubp_dagster.cutoffs import latest_cutoff
from ubp_dagster.home import Home
from ubp_dagster.pipeline import Pipeline


def project_definitions(config: Config, home: Home) -> dg.Definitions:
    events, built, daily = source.events(config), profile.profile(config), uses.daily_profile(config)
    jobs = {
        "read_source": [events],
        "build_cutoff": [built],
        "score_cutoff": [evaluation.scores(config), evaluation.block_scores(config)],
        "use_profiles": [uses.segments(config), uses.neighbours(config), predictions.predictions(config)],
        "refresh": [built, daily],
    }

    @dg.sensor(job_name="read_source", minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING)
    def source_changes() -> dg.SensorResult | dg.SkipReason:
        """Reads new or changed source files, and then adds the cutoff after their last event."""
        if not config.source.data:
            return dg.SkipReason("There is no project yet. Start one with `ubp run DATA`.")
        pipeline = Pipeline(config, home)
        if not pipeline.find(events, None):
            return dg.SensorResult([dg.RunRequest(pipeline.fingerprint(events, None))])
        return dg.SensorResult(
            dynamic_partitions_requests=[CUTOFFS.build_add_request([str(latest_cutoff(pipeline.reading))])]
        )

    @dg.schedule(cron_schedule=config.refresh.cron, job_name="refresh", execution_timezone=config.source.timezone)
    def daily_refresh(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Embeds the newest cutoff with the last model, and refits once that model is old enough."""
        pipeline = Pipeline(config, home)
        # Files that the sensor hasn't read yet wait for the next tick.
        known = [date.fromisoformat(key) for key in context.instance.get_dynamic_partitions(str(CUTOFFS.name))]
        if not known:
            return dg.SkipReason("There is no cutoff yet.")
        cutoff = latest_cutoff(pipeline.reading) if pipeline.find(events, None) else max(known)
        context.instance.add_dynamic_partitions(str(CUTOFFS.name), [str(cutoff)])
        fitted = pipeline.lender(daily, cutoff)
        refit = not fitted or (cutoff - fitted).days >= config.refresh.refit_days
        return dg.RunRequest(partition_key=str(cutoff), asset_selection=_keys([built, daily] if refit else [daily]))

    graph = definitions_of(jobs, lambda: Pipeline(config, home))
    return dg.Definitions.merge(graph, dg.Definitions(sensors=[source_changes], schedules=[daily_refresh]))


def _keys(targets: list[Step]) -> list[dg.AssetKey]:
    return [dg.AssetKey(name) for name in upstream(targets)]
