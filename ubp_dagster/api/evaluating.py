"""Scoring any entry, ours or not."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal, Unpack

from ubp_dagster import cutoffs, launching
from ubp_dagster.api.building import Profiles, scores_heading
from ubp_dagster.api.project import Data, Options, open_pipeline
from ubp_dagster.assets import evaluation
from ubp_dagster.errors import UserError
from ubp_dagster.evaluation.entry import EMBEDDINGS, IDS, require_sound
from ubp_dagster.evaluation.names import CHALLENGE_TASKS, TASKS, task_names
from ubp_dagster.out_folder import MANIFEST, OWN
from ubp_dagster.store import file_digest


def evaluate(
    folder: str | Path, data: "Data | None" = None, *, cutoff: date | str | None = None,
    probe: Literal["linear", "challenge"] = "linear", tasks: Sequence[str] | str | None = None,
    against: Sequence[str | Path] = (), **options: Unpack[Options],
) -> dict[str, Any]:  # fmt: skip
    """The scores of `folder`'s embeddings, and their paired gains over those in the folders `against`."""
    names = task_names(tasks, TASKS if probe == "linear" else CHALLENGE_TASKS)
    entries = {str(entry): Path(entry).absolute() for entry in (folder, *against)}
    for entry in entries.values():
        require_sound(entry)
    # Another tool's folder may have a manifest.json of its own.
    ours = {
        name: Profiles(entry)
        for name, entry in entries.items()
        if (entry / MANIFEST).exists() and (entry / OWN).exists()
    }
    own = ours.get(str(folder))
    pipeline = open_pipeline(data, own.config if own else None, **options)
    pipeline.variant = True
    launching.read(pipeline)
    day = cutoffs.as_date(cutoff) if cutoff else min(own.cutoff if own else date.max, pipeline.backtest_cutoff())
    for name, profiles in ours.items():
        if profiles.cutoff > day:
            raise UserError(
                f"{name} is the profile at {profiles.cutoff}, so it has seen the purchases after {day}"
                " that it would be scored on.\n"
                f"Build one to score with `ubp run --cutoff {day}`."
            )
    if reason := pipeline.why_unscored(day):
        raise UserError(f"{day} can't be scored: {reason}.")
    versions = [file_digest(entry / name) for entry in entries.values() for name in (IDS, EMBEDDINGS)]
    places = [[name, str(entry)] for name, entry in entries.items()]
    step = evaluation.entry_scores(pipeline.config, entries=places, versions=versions, probe=probe, tasks=names)
    launching.materialize(pipeline, "evaluate", [step], day)
    return scores_heading(pipeline, day, probe) | pipeline.result(step, day).facts["scores"]
