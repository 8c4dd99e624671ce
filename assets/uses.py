"""What a shop wants from profiles."""

from ubp_dagster.assets import blocks
from ubp_dagster.assets.profile import profile
from ubp_dagster.assets.source import described_history
from ubp_dagster.assets.step import Step
from ubp_dagster.config import Config

SEGMENTS = 8


def segments(config: Config, count: int = SEGMENTS) -> Step:
    return Step(
        "segments",
        "uses",
        "One row per client with its segment, and a description of each segment.",
        "segments.make_segments",
        described_history(config) | {"profile": profile(config)} | blocks.all_rows(config, ("rfm", "rules")),
        {"count": count, "seed": config.seed},
    )
