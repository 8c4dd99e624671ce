"""What Dagster hands to every asset."""

from datetime import date

import dagster as dg

from ubp_dagster.assets.step import Step
from ubp_dagster.pipeline import Pipeline
from ubp_dagster.store import Result


class Device(dg.ConfigurableResource):
    """Where torch models run: `auto` takes CUDA when there is one."""

    requested: str = "auto"


class FingerprintStore(dg.IOManager):
    """Finds an input by the fingerprint that it must have, so a stale or missing one is never read."""

    def __init__(self, pipeline: Pipeline, steps: dict[str, Step]) -> None:
        self.pipeline, self.steps = pipeline, steps

    def handle_output(self, context: dg.OutputContext, obj: Result) -> None:
        if not self.pipeline.variant:
            self.pipeline.home.publish(cutoff_of(context), context.asset_key.to_user_string(), obj.fingerprint)

    def load_input(self, context: dg.InputContext) -> Result:
        return self.pipeline.result(self.steps[context.asset_key.to_user_string()], cutoff_of(context))


def cutoff_of(context: dg.InputContext | dg.OutputContext) -> date | None:
    return date.fromisoformat(context.asset_partition_key) if context.has_asset_partitions else None
