"""Writes docs/blocks.md from the blocks themselves: python -m docs.catalogue"""

import tempfile
from dataclasses import fields
from pathlib import Path

from ubp_dagster import launching
from ubp_dagster.api.project import open_pipeline
from ubp_dagster.assets import blocks
from ubp_dagster.blocks.registry import BLOCKS, PRESETS, Block
from ubp_dagster.cutoffs import latest_cutoff
from ubp_dagster.simulation import simulate
from ubp_dagster.source import KINDS

PAGE = Path(__file__).with_name("blocks.md")
HEADING = """\
# Blocks and features

`python -m docs.catalogue` generates this page from the code.

A profile is some blocks side by side: a preset's, or those of `--blocks A,B`. A block whose events the data lacks is
left out, and the run says why. A choice wider than 2,048 columns is reduced: the widest blocks give way to their
principal components.
"""
SETTINGS = """\
## Settings

Change one with `--set BLOCK.NAME=VALUE`. These values are the published ones, which `--size paper` keeps; `--size auto`
derives sizes and steps from the data. `models/settings.py` explains each.
"""
FEATURES = """\
## Features

`features.parquet` holds these, unscaled, for the profile's blocks. A ratio with nothing to divide by is null. The
columns of {counting} count events per day or for the shop's own top values, and are named after those.
"""
COUNTING = ("cart_propensity", "daily_activity", "top_urls_queries", "challenge_baseline")


def page(shop: Path, home: Path) -> str:
    named = [name for name, block in BLOCKS.items() if block.has_named_columns and name not in COUNTING]
    pipeline = open_pipeline(shop, home=home, quiet=True)
    cutoff, steps = latest_cutoff(launching.read(pipeline)), [blocks.rows(pipeline.config, name) for name in named]
    launching.materialize(pipeline, "catalogue", steps, cutoff)
    parts = [HEADING, _table(["block", "what", "needs one of", "presets"], [_row(block) for block in BLOCKS.values()])]
    settings = {name: [f"`{it.name}={it.default}`" for it in fields(block.settings)] for name, block in BLOCKS.items()}
    parts += [
        SETTINGS,
        _table(["block", "settings"], [[f"`{name}`", " ".join(it)] for name, it in settings.items() if it]),
    ]
    parts.append(FEATURES.format(counting=", ".join(f"`{name}`" for name in COUNTING)))
    for step in steps:
        columns = pipeline.result(step, cutoff).facts["columns"]
        parts += [
            f"### {step.name} ({len(columns)})\n",
            _table(["feature", "meaning"], [[f"`{name}`", text] for name, text in columns.items()]),
        ]
    return "\n".join(parts)


def _row(block: Block) -> list[str]:
    presets = ", ".join(preset for preset, names in PRESETS.items() if block.name in names)
    return [
        f"`{block.name}`",
        block.description,
        "any event" if block.needs == KINDS else ", ".join(block.needs),
        presets,
    ]


def _table(headers: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (headers, ["---"] * len(headers), *rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        PAGE.write_text(page(simulate(Path(folder, "shop"), clients=400, days=84), Path(folder, "home")))
