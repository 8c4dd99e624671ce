"""Chooses each block's weight and width by a backtest inside the history.

The early blocks predict the history's last horizon, each client by a fit on others. One horizon is little evidence,
so a default gives way only to a choice that gains far more than its own standard error.
"""

import numpy as np

from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.outcomes import Outcomes, positions
from ubp_dagster.blocks.registry import BLOCKS
from ubp_dagster.evaluation.intervals import Estimate
from ubp_dagster.evaluation.linear import Probe
from ubp_dagster.evaluation.quality import enough_of_each
from ubp_dagster.evaluation.tasks import Task
from ubp_dagster.models import ridge
from ubp_dagster.models.fusion import Scaler, affordable_width
from ubp_dagster.models.ragged import sample
from ubp_dagster.steps.job import Job
from ubp_dagster.steps.rows import ROWS, read_rows
from ubp_dagster.steps.source import open_history
from ubp_dagster.store import Facts

JUDGED_CLIENTS = 50_000
STANDARD_ERRORS = 3  # of some twenty trials, one would often pass two by chance
# Dropping takes more, since a block may serve tasks that this backtest doesn't know.
SMALLEST_GAIN, SMALLEST_GAIN_BY_DROPPING = 0.002, 0.005
# What is tried for each block: its words, and the factors on the block's weight and width.
TRIALS = (("dropped", 0, 0), ("halved in width", 1, 0.5), ("doubled in weight", 2, 1))


def select(job: Job, blocks: tuple[str, ...], horizon: int) -> Facts:
    tables = {name: result for name, result in job.group("rows").items() if result.facts["width"]}
    with open_history(job) as history, open_history(job, "early_") as early:
        judged = sample(early.clients, JUDGED_CLIENTS)
        tasks = _tasks(history, early.among(judged), horizon) if tables else []
    if not tasks:
        return {"blocks": {}, "summary": "too little history for a backtest, so the defaults stand"}
    parts = {}
    for name, table in tables.items():
        rows, block = read_rows(table.folder / ROWS, judged), BLOCKS[name]
        width = affordable_width(block.auto_width, len(rows))
        parts[name] = (
            Scaler.fit(rows, block.form, "balanced").reduced(rows, width).weighted(rows, block.auto_weight)(rows)
        )
    probe = Probe(np.hstack(list(parts.values())), tasks, standardize=False)
    places = dict(zip(parts, ridge.groups_of([part.shape[1] for part in parts.values()]), strict=True))
    scale = np.ones(len(probe.centre))
    best, choices = probe.scores(scale).mean, {}
    for name in sorted(parts, key=lambda name: BLOCKS[name].auto_weight):
        trials = []
        for words, weight, share in TRIALS:
            tried, own = scale.copy(), places[name]
            tried[own] = weight * (np.arange(own.stop - own.start) < share * (own.stop - own.start))
            # Only principal components come in order of worth.
            if tried.any() and (share in (0, 1) or parts[name].shape[1] < tables[name].facts["width"]):
                trials.append((probe.scores(tried).mean, words, weight, share, tried))
        score, words, weight, share, tried = max(trials, key=lambda trial: trial[0].value)
        if _clear(score - best, SMALLEST_GAIN if weight else SMALLEST_GAIN_BY_DROPPING):
            choices[name] = {
                "weight": weight,
                "share": share,
                "why": f"{words}, which gained {(score - best).value:.4f} AUROC",
            }
            best, scale = score, tried
        else:
            why = (
                f"kept; without it AUROC changed by {(trials[0][0] - best).value:+.4f}" if not trials[0][2] else "kept"
            )
            choices[name] = {"weight": 1, "share": 1, "why": why}
    return {"blocks": choices, "summary": f"mean AUROC {best.value:.4f} on the history's last {horizon} days"}


def _clear(gain: Estimate, smallest: float) -> bool:
    return gain.value > max(STANDARD_ERRORS * float(gain.values[1:].std()), smallest)


def _tasks(history: History, early: History, horizon: int) -> list[Task]:
    """With items in no list too, so that the choice serves tasks that nobody has named."""
    if not early.clients:
        return []
    outcomes, everyone = Outcomes.of(history, horizon).take(positions(early.ids, history.ids)), np.arange(early.clients)
    listed = {name: target["ids"] for name, target in early.catalog.targets.items()}
    others = [item for item in outcomes.most_bought("item", 200) if item not in listed["sku"]][:100]
    labels = {
        "purchase": outcomes.bought()[:, None],
        "category": outcomes.bought_among("category", listed["category"]),
        "sku": outcomes.bought_among("item", listed["sku"]),
        "others": outcomes.bought_among("item", others),
    }
    common = {name: table[:, enough_of_each(table)] for name, table in labels.items()}
    return [Task(name, everyone, table, table) for name, table in common.items() if table.size]
