"""The files of `--out`."""

import json
import shutil
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ubp_dagster.config import Config
from ubp_dagster.evaluation.entry import EMBEDDINGS, IDS
from ubp_dagster.out_folder import MANIFEST
from ubp_dagster.reading.summary import Reading
from ubp_dagster.steps.rows import ROWS, read_rows, shards_of
from ubp_dagster.store import Result, file_digest

FORMAT_VERSION = 1
MODEL, MODEL_RECORD = "model", "model.json"
PROFILES, FEATURES, SCORES, REPORT = "profiles.parquet", "features.parquet", "scores.json", "report.html"


def manifest_of(config: Config, reading: Reading, cutoff: date, fusion: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "cutoff": str(cutoff),
        "simulated": reading.simulated,
        "config": config.model_dump(),
        "blocks": fusion["blocks"],
        "left_out": fusion["left_out"],
    }


def write_json(path: Path, values: object) -> None:
    path.write_text(json.dumps(values, indent=1) + "\n")


def write_profiles(folder: Path, entry: Path, manifest: dict[str, Any]) -> None:
    """`entry` holds the two .npy files, and may be `folder` itself."""
    for name in (IDS, EMBEDDINGS) if entry != folder else ():
        shutil.copyfile(entry / name, folder / name)
    ids = np.load(folder / IDS)
    _write_parquet(
        folder / PROFILES,
        (profile_table(ids[rows], read_rows(folder / EMBEDDINGS, rows)) for rows in shards_of(len(ids))),
    )
    write_json(folder / MANIFEST, manifest)


def profile_table(ids: np.ndarray, embeddings: np.ndarray) -> pa.Table:
    vectors = pa.FixedSizeListArray.from_arrays(embeddings.astype(np.float32).ravel(), embeddings.shape[1])
    return pa.table({"client_id": ids, "embedding": vectors})


def write_features(folder: Path, entry: Path, tables: list[Result]) -> None:
    ids = np.load(entry / IDS)

    def shard(rows: slice) -> pa.Table:
        columns = {"client_id": pa.array(ids[rows])}
        for table in tables:
            values = np.ascontiguousarray(read_rows(table.folder / ROWS, rows).T)
            # from_pandas turns NaN into null.
            columns |= {
                name: pa.array(column, from_pandas=True)
                for name, column in zip(table.facts["columns"], values, strict=True)
            }
        return pa.table(columns)

    _write_parquet(folder / FEATURES, map(shard, shards_of(len(ids))))


def write_model(folder: Path, parts: Mapping[str, Result], manifest: dict[str, Any], reading: Reading) -> None:
    used = ["catalog", "fusion", *(block["name"] for block in manifest["blocks"])]
    for name in used:
        (folder / name).mkdir(parents=True)
        for file in parts[name].folder.glob("state.*"):
            shutil.copyfile(file, folder / name / file.name)
    files = {file.relative_to(folder).as_posix(): file_digest(file) for file in sorted(folder.glob("*/*"))}
    read_as = reading.model_copy(update={"days": {}, "files": [], "unparsed": [], "unparsed_items": [], "notes": []})
    write_json(folder / MODEL_RECORD, manifest | {"reading": read_as.model_dump(mode="json"), "files": files})


def _write_parquet(path: Path, tables: Iterator[pa.Table]) -> None:
    table = next(tables)
    with pq.ParquetWriter(path, table.schema, use_dictionary=False, write_statistics=["client_id"]) as writer:
        writer.write_table(table)
        for table in tables:
            writer.write_table(table)
