"""Profiles from a saved model, with no training."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow as pa

from ubp_dagster import cutoffs, export, out_folder
from ubp_dagster.api.building import Profiles
from ubp_dagster.api.project import Data, Options, configure, is_path, open_pipeline
from ubp_dagster.assets import source
from ubp_dagster.blocks.fitted import Fitted
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.past import Past, save_past
from ubp_dagster.blocks.registry import BLOCKS
from ubp_dagster.config import Config
from ubp_dagster.database import connect
from ubp_dagster.errors import UserError, require_format
from ubp_dagster.evaluation.entry import EMBEDDINGS, IDS
from ubp_dagster.limits import machine_limits
from ubp_dagster.models.runtime import resolve_device
from ubp_dagster.reading.stored import open_events
from ubp_dagster.reading.summary import Reading
from ubp_dagster.steps.rows import write_rows
from ubp_dagster.store import file_digest


class Model:
    """A `model/` folder, loaded once. Its vectors lie in the space of the run that saved it."""

    def __init__(self, folder: str | Path, device: str = "auto") -> None:
        folder = Path(folder)
        folder = folder / export.MODEL if (folder / export.MODEL / export.MODEL_RECORD).exists() else folder
        out_folder.require_settled(folder.parent)
        self.record = require_format(folder / export.MODEL_RECORD, export.FORMAT_VERSION)
        blocks = [block["name"] for block in self.record["blocks"]]
        if unknown := [name for name in blocks if name not in BLOCKS]:
            raise UserError(f"{folder} has a block `{unknown[0]}` that this ubp lacks. Upgrade ubp.")
        for name, digest in self.record["files"].items():
            if not (folder / name).is_file() or file_digest(folder / name) != digest:
                raise UserError(f"{folder / name} is missing or damaged. Copy the model's folder again.")
        # The files that it was fitted on may be on another machine.
        self.config = Config.model_validate(self.record["config"]).changed({"source.data": "", "source.items": None})
        self.cutoff, self._reading = (
            date.fromisoformat(self.record["cutoff"]),
            Reading.model_validate(self.record["reading"]),
        )
        device = resolve_device(device) if any(BLOCKS[name].torch for name in blocks) else "cpu"
        self._fitted = Fitted.load({name: folder / name for name in ("catalog", "fusion", *blocks)}, device)
        self._open, self._turn = ExitStack(), threading.Lock()
        self._db = self._open.enter_context(connect(self.config.memory))

    def embed(self, data: Data, *, cutoff: date | str | None = None, **options: Unpack[Options]) -> pa.Table:
        """`client_id` and `embedding`. The cutoff is the day after the last event, or the model's if that is later."""
        with self._history(data, cutoff, options) as (history, _):
            return export.profile_table(history.ids, np.vstack(list(self._fitted.shards(history))))

    def write(
        self, data: Data, out: str | Path, *, cutoff: date | str | None = None, **options: Unpack[Options]
    ) -> Profiles:
        """As `embed`, to a folder, without holding every profile in memory."""
        out = Path(out)
        if (out / export.MODEL / export.MODEL_RECORD).exists():
            raise UserError(f"{out} holds a model, which these profiles would replace. Choose another --out.")
        out_folder.require_free(out, [IDS, EMBEDDINGS, export.PROFILES, out_folder.MANIFEST])

        def write(folder: Path) -> None:
            with self._history(data, cutoff, options, folder.parent) as (history, config):
                np.save(folder / IDS, history.ids)
                write_rows(folder / EMBEDDINGS, history.clients, self._fitted.shards(history))
            manifest = export.manifest_of(config, self._reading, history.past.cutoff, self.record)
            export.write_profiles(folder, folder, manifest | {"model_cutoff": str(self.cutoff)})

        out_folder.fill(out, None, write)
        return Profiles(out)

    @contextmanager
    def _history(
        self, data: Data, cutoff: date | str | None, options: Options, scratch: Path | None = None
    ) -> Iterator[tuple[History, Config]]:
        items = options.get("items")
        if is_path(data) or is_path(items):
            pipeline = open_pipeline(data, self.config, **options | {"quiet": True})
            config, step = pipeline.config, source.events(pipeline.config, self.record["reading"])
            events = pipeline.obtain(step, None, {}).folder
            day = self._cutoff(Reading.load(events), config, cutoff)
            with machine_limits("embedding"), tempfile.TemporaryDirectory(dir=scratch) as name:
                folder = Path(name)
                with connect(config.memory, folder) as db:
                    save_past(db, events, folder, day, config.shard_events)
                with connect(config.memory, folder) as db:
                    open_events(db, events)
                    yield self._fitted.history(Past.open(db, folder)), config
        else:
            from ubp_dagster.reading.frames import read_frame

            config = configure(None, {**options, "items": None}, self.config) if options else self.config
            with self._turn:
                day = self._cutoff(read_frame(data, config.source, self._db, items, self._reading), config, cutoff)
                yield self._fitted.history(Past.cut(self._db, day, copied=True)), config

    def _cutoff(self, reading: Reading, config: Config, asked: date | str | None) -> date:
        if not config.source.allow_unparsed:
            reading.require_parsed()
        cutoff = cutoffs.as_date(asked) if asked else max(self.cutoff, cutoffs.latest_cutoff(reading))
        cutoffs.require_history(reading, cutoff)
        return cutoff


def embed(
    data: Data, model: str | Path, out: str | Path, *, cutoff: date | str | None = None, **options: Unpack[Options]
) -> Profiles:
    """Writes the profiles of `data` under a saved model to `out`."""
    return Model(model, options.get("device") or "auto").write(data, out, cutoff=cutoff, **options)
