"""What clients bought in the two horizons after the cutoff."""

import glob
from datetime import timedelta
from pathlib import Path

import numpy as np

from ubp_dagster.blocks.catalog import Catalog
from ubp_dagster.blocks.catalog_fitting import TARGET_DAYS, TARGETS, given_targets
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.outcomes import Outcomes
from ubp_dagster.blocks.past import Past
from ubp_dagster.cutoffs import given_label_files, why_unscored
from ubp_dagster.errors import UserError
from ubp_dagster.evaluation.tasks import Labels
from ubp_dagster.models.sequences import PRICE_BUCKETS
from ubp_dagster.reading.stored import listed_clients, open_events
from ubp_dagster.reading.summary import Reading
from ubp_dagster.sql import render
from ubp_dagster.state import load_state, save_state
from ubp_dagster.steps.job import Job
from ubp_dagster.store import Facts


def make_labels(job: Job, horizon: int) -> Facts:
    source, catalog = job.path("events"), Catalog.load(load_state(job.path("catalog")))
    reading = Reading.load(source)
    if reason := why_unscored(reading, source, job.cutoff, horizon):
        raise UserError(f"{job.cutoff} can't be scored: {reason}.")
    files = [glob.escape(str(file)) for file in given_label_files(reading, source, job.cutoff)]
    with job.database() as db:
        open_events(db, source)
        db.execute(f"create table paid as {render('labels/paid.sql', files=files, cutoff=job.cutoff, horizon=horizon)}")
        db.execute("create or replace view events as from paid")
        history = History.of(Past.cut(db, job.cutoff + timedelta(2 * horizon)), catalog)
        buyers = history.select("labels/buyers.sql", days=2 * horizon)["client"].to_numpy()
        active = listed_clients(source, "active_clients")
        labels = Labels(
            history.ids,
            history.ids[np.sort(buyers)] if active is None else active,
            Outcomes.of(history, horizon, periods=2),
            catalog.targets | _further_targets(history, horizon, source / "lists"),
        )
    save_state(labels.state(), job.folder)
    return {"rows": len(labels.outcomes.purchases), "sql": history.queries}


def _further_targets(history: History, horizon: int, lists: Path) -> dict[str, dict[str, list]]:
    new = history.select("labels/new_items.sql", horizon=horizon, most=TARGETS).to_pydict()
    prices = history.select(
        "labels/prices.sql", before=2 * horizon, days=TARGET_DAYS, buckets=PRICE_BUCKETS
    ).to_pydict()
    found = {"new_sku": new, "price": prices}
    return {name: given_targets(lists, f"propensity_{name}") or targets for name, targets in found.items()}
