"""Saved state: nested dicts of arrays, tables and JSON values, in files that can't run code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from safetensors.numpy import load_file, save

State = dict[str, Any]


def save_state(state: State, folder: Path) -> None:
    arrays: dict[str, np.ndarray] = {}

    def outline(value: Any, path: str) -> Any:
        if isinstance(value, dict):
            return {key: outline(part, f"{path}.{key}") for key, part in value.items()}
        if isinstance(value, np.ndarray):
            arrays[path] = np.require(value, requirements="C")
            return {"$array": path}
        if isinstance(value, pa.Table):
            pq.write_table(value, folder / f"{path}.parquet")
            return {"$table": f"{path}.parquet"}
        return value

    (folder / "state.json").write_text(json.dumps(outline(state, "state")))
    (folder / "state.safetensors").write_bytes(save(arrays))


def load_state(folder: Path) -> State:
    arrays = load_file(folder / "state.safetensors")

    def fill(value: dict[str, Any]) -> Any:
        if "$table" in value:
            return pq.read_table(folder / Path(value["$table"]).name)
        return arrays[value["$array"]] if "$array" in value else value

    state: State = json.loads((folder / "state.json").read_text(), object_hook=fill)
    return state
