"""Turns a call's data and options into a pipeline."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack

from ubp_dagster.config import Config, read_toml
from ubp_dagster.errors import UserError
from ubp_dagster.home import Home
from ubp_dagster.limits import machine_limits
from ubp_dagster.pipeline import Pipeline
from ubp_dagster.source import Source

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Data: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | pa.Table"


class Options(TypedDict, total=False):
    """The command line's flags. `set` takes any setting, such as `{"sequence.layers": 4}`."""

    items: Data
    columns: Mapping[str, str]
    events: Mapping[str, str]
    time_format: str
    timezone: str
    decimal: str
    encoding: str
    allow_unparsed: bool
    preset: Literal["auto", "ambitious", "uec"]
    size: Literal["tiny", "auto", "paper"]
    blocks: Sequence[str] | str
    horizon: int
    seed: int
    device: Literal["auto", "cpu", "cuda"]
    memory: str
    set: Mapping[str, Any]
    config: str | Path
    home: str | Path
    quiet: bool


def configure(data: "Data | None", options: Options, base: Config | None = None) -> Config:
    flags: dict[str, Any] = {"data": data, **options}
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    for key in ("data", "items"):
        flags[key] = _place(flags.get(key), options)
    given = {
        f"source.{key}" if key in Source.model_fields else key: value
        for key, value in flags.items()
        if value is not None and key not in ("set", "config", "home", "quiet")
    }
    file = read_toml(Path(options["config"])) if options.get("config") else {}
    return (base or Config()).changed(file, given, options.get("set") or {})


def open_pipeline(data: "Data | None", base: Config | None = None, **options: Unpack[Options]) -> Pipeline:
    config = configure(data, options, base)
    if not config.source.data:
        raise UserError("Say where the events are: a file, a folder or a glob.")
    return Pipeline(config, Home.at(options.get("home")), quiet=options.get("quiet", False))


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _place(data: "Data | None", options: Options) -> str | None:
    if data is None:
        return None
    if isinstance(data, str | os.PathLike):
        return str(Path(data).expanduser().absolute())
    from ubp_dagster.reading.frames import save_frame

    with machine_limits("saving the frame"):
        return str(save_frame(data, Home.at(options.get("home")).folder("frames")))
