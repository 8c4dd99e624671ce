"""Inspecting data, and building profiles from it."""

import json
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from ubp_dagster import cutoffs, export, launching, out_folder
from ubp_dagster.api.project import Data, Options, configure, open_pipeline
from ubp_dagster.assets import blocks, evaluation, profile, uses
from ubp_dagster.assets.step import Step
from ubp_dagster.blocks.registry import BLOCKS
from ubp_dagster.config import Config
from ubp_dagster.database import connect
from ubp_dagster.errors import UserError, require_format
from ubp_dagster.evaluation.entry import EMBEDDINGS, IDS
from ubp_dagster.fingerprints import code_version, digest
from ubp_dagster.home import Home
from ubp_dagster.limits import machine_limits
from ubp_dagster.pipeline import Pipeline
from ubp_dagster.reading.summary import Reading


@dataclass(frozen=True)
class Profiles:
    """A folder that `run` or `embed` wrote."""

    folder: Path

    @property
    def manifest(self) -> dict[str, Any]:
        out_folder.require_settled(self.folder)
        return require_format(self.folder / out_folder.MANIFEST, export.FORMAT_VERSION)

    @property
    def config(self) -> Config:
        return Config.model_validate(self.manifest["config"])

    @property
    def cutoff(self) -> date:
        return date.fromisoformat(self.manifest["cutoff"])

    @property
    def client_ids(self) -> np.ndarray:
        return np.load(self.folder / IDS)

    @property
    def embeddings(self) -> np.ndarray:
        return np.load(self.folder / EMBEDDINGS, mmap_mode="r")

    @property
    def scores(self) -> dict[str, Any] | None:
        path = self.folder / export.SCORES
        return json.loads(path.read_bytes()) if path.exists() else None

    def table(self) -> pa.Table:
        """`client_id` and `embedding`."""
        return export.profile_table(self.client_ids, self.embeddings)


def inspect(data: Data, **options: Unpack[Options]) -> Reading:
    """How the data is read. `print(inspect(data).describe())` is what the command shows."""
    from ubp_dagster.reading.read import read

    config = configure(data, options)
    with machine_limits("reading"), connect(config.memory) as db, tempfile.TemporaryDirectory() as folder:
        return read(config.source, db, Path(folder))


def run(
    data: "Data | None" = None, out: str | Path = "out", *, cutoff: date | str | None = None, evaluate: bool = True,
    **options: Unpack[Options],
) -> Profiles:  # fmt: skip
    """Builds the profiles at the cutoff, scores a backtest, and writes both to `out`."""
    pipeline, out = open_pipeline(data, **options), Path(out)
    names = [IDS, EMBEDDINGS, export.PROFILES, export.FEATURES, out_folder.MANIFEST]
    out_folder.require_free(out, names + [export.SCORES, export.REPORT] * evaluate)
    schedule = Schedule.of(pipeline, cutoff, evaluate)
    pipeline.home.record(pipeline.config)
    launching.materialize_cutoffs(pipeline, schedule.targets)
    versions = [pipeline.fingerprint(step, day) for day, targets in schedule.targets.items() for step in targets]
    facts = [
        pipeline.config.model_dump(),
        pipeline.reading.model_dump_json(),
        code_version(__name__),
        schedule.unscored,
    ]
    out_folder.fill(out, digest(versions, facts), lambda folder: _write(folder, pipeline, schedule))
    return Profiles(out)


def demo(out: str | Path = "demo", **options: Unpack[Options]) -> Profiles:
    """`run` on a simulated shop, at the last cutoff that can be scored."""
    from ubp_dagster.simulation import simulate

    home = Home.at(options.get("home"))
    with machine_limits("simulating a shop"), home.lock("demo"):
        shop = home.path / "simulated-shop"
        if not (shop / "SIMULATED").exists():  # it is written last
            simulate(shop)
    launching.read(pipeline := open_pipeline(shop, **options))
    return run(shop, out, cutoff=pipeline.backtest_cutoff(), **options)


def backfill(
    data: "Data | None" = None, *, last: int | None = None, dates: Sequence[date | str] = (), evaluate: bool = True,
    **options: Unpack[Options],
) -> dict[date, dict[str, Any]]:  # fmt: skip
    """Builds the `last` cutoffs, one horizon apart, or those `dates`. Returns each one's scores."""
    if bool(last) == bool(dates):
        raise UserError("Give either --last N or --cutoffs D1,D2.")
    pipeline = open_pipeline(data, **options)
    config, reading = pipeline.config, launching.read(pipeline)
    back = (cutoffs.latest_cutoff(reading) - timedelta(config.horizon * step) for step in range(last or 0))
    days = sorted({*back, *map(cutoffs.as_date, dates)})
    cutoffs.require_history(reading, days[0])
    pipeline.home.record(config)
    unscored = {day: pipeline.why_unscored(day) if evaluate else "scoring was switched off" for day in days}
    launching.materialize_cutoffs(
        pipeline, {day: [profile.profile(config) if unscored[day] else evaluation.scores(config)] for day in days}
    )
    return {day: scores_of(pipeline, day, unscored[day]) for day in days}


@dataclass(frozen=True)
class Schedule:
    """What a run builds."""

    cutoff: date
    backtest: date
    unscored: str | None
    reports: bool
    targets: dict[date, list[Step]]

    @classmethod
    def of(cls, pipeline: Pipeline, asked: date | str | None, evaluate: bool) -> "Schedule":
        asked = cutoffs.as_date(asked) if asked else None
        config, reading = pipeline.config, launching.read(pipeline)
        cutoff, backtest = asked or cutoffs.latest_cutoff(reading), asked or pipeline.backtest_cutoff()
        cutoffs.require_history(reading, cutoff)
        unscored = pipeline.why_unscored(backtest)
        targets = (
            {backtest: [evaluation.scores(config), evaluation.block_scores(config)]}
            if evaluate and not unscored
            else {}
        )
        targets.setdefault(cutoff, []).extend([profile.profile(config), *[uses.segments(config)] * evaluate])
        return cls(cutoff, backtest, unscored, evaluate, targets)


def scores_heading(pipeline: Pipeline, cutoff: date, probe: str = "linear") -> dict[str, Any]:
    simulated = pipeline.reading.simulated
    return {"cutoff": str(cutoff), "horizon": pipeline.config.horizon, "probe": probe, "simulated": simulated}


def scores_of(pipeline: Pipeline, cutoff: date, unscored: str | None) -> dict[str, Any]:
    if unscored:
        return scores_heading(pipeline, cutoff) | {"unscored": unscored}
    return (
        scores_heading(pipeline, cutoff) | pipeline.result(evaluation.scores(pipeline.config), cutoff).facts["scores"]
    )


def _write(folder: Path, pipeline: Pipeline, schedule: Schedule) -> None:
    config, cutoff = pipeline.config, schedule.cutoff
    entry = pipeline.result(profile.profile(config), cutoff)
    manifest = export.manifest_of(config, pipeline.reading, cutoff, entry.facts)
    named = [name for name in config.chosen_blocks if BLOCKS[name].has_named_columns]
    tables = [pipeline.result(blocks.rows(config, name), cutoff) for name in named]
    with ThreadPoolExecutor(1) as thread:  # Parquet is encoded on one core
        features = thread.submit(export.write_features, folder, entry.folder, tables)
        export.write_profiles(folder, entry.folder, manifest)
        features.result()
    parts = {name: pipeline.result(step, cutoff) for name, step in profile.fitted(config).items()}
    export.write_model(folder / export.MODEL, parts, manifest, pipeline.reading)
    if schedule.reports:
        from ubp_dagster.report.page import render_report  # matplotlib

        scores = scores_of(pipeline, schedule.backtest, schedule.unscored)
        if not schedule.unscored:
            scores["blocks"] = pipeline.result(evaluation.block_scores(config), schedule.backtest).facts["losses"]
        export.write_json(folder / export.SCORES, scores)
        page = render_report(
            pipeline.reading,
            manifest,
            scores,
            pipeline.result(uses.segments(config), cutoff),
            pipeline.timings(schedule.targets),
        )
        (folder / export.REPORT).write_text(page, encoding="utf-8")
