"""Loosely typed cells, from a spreadsheet or a DataFrame, as Arrow can hold them."""

from typing import TypeAlias

import pandas as pd
import pyarrow as pa

Frame: TypeAlias = pd.DataFrame | pa.Table

# A spreadsheet keeps 15 digits of a number.
_EXACT_BELOW = 1e15


def cell_text(value: object) -> str:
    if isinstance(value, float):
        if abs(value) >= _EXACT_BELOW:
            # The exponent shows that digits are lost, so that the value can't pass for an id.
            return f"{value:.16e}"
        return str(int(value) if value.is_integer() else value)
    return str(value)


def to_arrow(frame: Frame) -> pa.Table:
    if isinstance(frame, pa.Table):
        return frame
    if named_levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named_levels)
    return pa.Table.from_arrays([_array(values) for _, values in frame.items()], [str(name) for name in frame.columns])


def _array(values: pd.Series) -> pa.Array:
    # Arrow would give a mixed column the type of its first cell, and so turn 12.5 into 12 or drop a time's zone.
    is_mixed = values.dtype == object and len({_type_of(value) for value in values.dropna()}) > 1
    if not is_mixed:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            pass
    cells = zip(values, values.isna(), strict=True)
    return pa.array([None if is_missing else cell_text(value) for value, is_missing in cells], pa.string())


def _type_of(value: object) -> tuple[type, bool]:
    return type(value), getattr(value, "tzinfo", None) is None
