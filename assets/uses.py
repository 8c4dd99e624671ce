"""What a shop wants from profiles."""

from ubp_dagster.assets import blocks
from ubp_dagster.assets.profile import fitted, profile
from ubp_dagster.assets.source import described_history, events, history
from ubp_dagster.assets.step import Step
from ubp_dagster.blocks.registry import BLOCKS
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


def neighbours(config: Config) -> Step:
    return Step(
        "neighbours",
        "uses",
        "Ten rows per client: the most similar other clients.",
        "neighbours.list_neighbours",
        {"profile": profile(config)},
    )


def daily_profile(config: Config) -> Step:
    return Step(
        "daily_profile",
        "uses",
        "One vector per client from the last fitted model, with no training.",
        "daily.embed_with_last_model",
        {"events": events(config), "history": history(config)},
        torch=any(BLOCKS[name].torch for name in config.chosen_blocks),
        sharded=True,
        borrows={role: step.name for role, step in (fitted(config) | {"profile": profile(config)}).items()},
    )
