"""Which files a source stands for. Nothing here opens one."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ubp_dagster.errors import UserError
from ubp_dagster.reading.vocabulary import kind_named_by, spelling
from ubp_dagster.source import KINDS, Source

TEXT = (".csv", ".tsv", ".txt", ".tab", ".psv", ".dat")
PARQUET = (".parquet", ".pq")
JSON = (".jsonl", ".ndjson", ".json")
WORKBOOK = (".xlsx", ".xlsm", ".xls", ".ods")
PACKED = (".gz", ".zip")

_PRODUCT_TABLES = ("productproperties", "products", "catalog", "catalogue")
# RetailRocket's side tables are key-value histories, and neither events nor a product table.
_NOT_EVENTS = ("readme", "license", "categorytree", "itemproperties")
_LISTS = (
    "input/relevant_clients.npy",
    "target/*.npy",
    "target/train_target.parquet",
    "target/validation_target.parquet",
)


@dataclass(frozen=True)
class Inputs:
    events: list[Path]
    items: list[Path] = field(default_factory=list)
    lists: list[Path] = field(default_factory=list)
    simulated: bool = False


def source_files(source: Source) -> list[Path]:
    """Every file that reading the source would open."""
    inputs = find_inputs(source)
    return sorted({*inputs.events, *inputs.items, *inputs.lists})


def find_inputs(source: Source) -> Inputs:
    items = _expand(source.items) if source.items else []
    files = [file for file in _expand(source.data) if not any(file.samefile(item) for item in items)]
    beside = [file for file in files if len(files) > 1 and spelling(stem(file)) in _PRODUCT_TABLES]
    events = [file for file in files if file not in beside]
    if not events:
        raise UserError(f"{source.data}: holds a product table and no events.")
    data = Path(source.data)
    if not data.is_dir():
        return Inputs(events, items or beside, simulated=(events[0].parent / "SIMULATED").is_file())
    lists = sorted(file for pattern in _LISTS for file in data.glob(pattern))
    return Inputs(events, items or beside, lists, (data / "SIMULATED").is_file())


def stem(file: Path) -> str:
    """The name without its format and packing: `orders` for `orders.csv.gz`."""
    while file.suffix.lower() in TEXT + PARQUET + JSON + WORKBOOK + PACKED:
        file = file.with_suffix("")
    return file.name


def _expand(place: str) -> list[Path]:
    # A name with brackets or stars in it is a pattern only if no file has that very name.
    paths = [place] if place and Path(place).exists() else sorted(glob.glob(place, recursive=True))  # noqa: PTH207
    if not paths:
        raise UserError(f"{place}: no such file or folder.")
    files = [file for path in map(Path, paths) for file in (_in_folder(path) if path.is_dir() else [path])]
    if not files:
        raise UserError(f"{place}: holds no CSV, Parquet, JSON Lines or xlsx file.")
    return sorted(set(files))


def _in_folder(folder: Path) -> list[Path]:
    files = list(_data_files(folder))
    if history := [file for file in folder.glob("input/*.parquet") if file.stem in KINDS]:
        # The organizers' script leaves the unsplit events, labels included, at the root.
        return history + [file for file in files if spelling(stem(file)) in _PRODUCT_TABLES]
    return files


def _data_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "_", "~$")) or spelling(path.name).startswith(_NOT_EVENTS):
            continue
        has_format = stem(path) != path.name
        if not path.is_dir():
            yield from [path] if has_format else []
        elif has_format or path.name[0].isdigit() or "=" in path.name or kind_named_by(path.name):
            # Partitions of the data. Any other subfolder may well hold results.
            yield from _data_files(path)
