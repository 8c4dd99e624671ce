"""Opens each kind of file as tables, unpacking into a scratch folder where DuckDB can't read it in place."""

import csv
import gzip
import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import python_calamine

from ubp_dagster.database import Connection
from ubp_dagster.errors import UserError
from ubp_dagster.reading import files
from ubp_dagster.reading.cells import cell_text
from ubp_dagster.reading.delimited import delimited_table, encoding_of
from ubp_dagster.reading.shelf import Opened, Shelf
from ubp_dagster.reading.tables import Table, blaming, parquet_sql, path_literal, schema_of, typed_table
from ubp_dagster.reading.vocabulary import column_spellings, kind_named_by, spelling
from ubp_dagster.source import Source
from ubp_dagster.sql import literal

_UNPACKING_ERRORS = (OSError, EOFError, zlib.error, zipfile.BadZipFile, python_calamine.CalamineError)


@dataclass
class Opener:
    db: Connection
    source: Source
    shelf: Shelf
    known: frozenset[str]  # the spellings that mark a header
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, db: Connection, source: Source, shelf: Shelf, also_known: list[str]) -> "Opener":
        return cls(db, source, shelf, column_spellings([*source.columns.values(), *also_known]))

    def unzipped(self, inputs: files.Inputs) -> files.Inputs:
        """The inputs with each archive replaced by what it holds, which is read as a folder is."""
        events, items, lists = [], [], list(inputs.lists)
        for file in inputs.events:
            inside = self._unzip(file)
            events += inside.events
            items += inside.items
            lists += inside.lists
        given = [member for file in inputs.items for member in self._unzip(file).events]
        return files.Inputs(events, given or items, lists, inputs.simulated)

    def tables(self, paths: list[Path]) -> list[Table]:
        names = [path.name for path in paths]
        are_distinct = len(set(names)) == len(names)
        tables = []
        for path in paths:
            label = path.name if are_distinct else f"{path.parent.name}/{path.name}"
            # The parts of a data set in a folder such as `views/` or `event=view/` take its name.
            folder = files.stem(path.parent).rpartition("=")[2]
            is_part = kind_named_by(folder) and not kind_named_by(files.stem(path)) and len(paths) > 1
            stem = folder if is_part else files.stem(path)
            how = [label, stem, self.source.encoding, sorted(self.known)]
            opened, notes = self.shelf.open(path, how, partial(self._open_with_notes, path, label, stem))
            tables += opened
            self.notes += notes
        return tables

    def _open_with_notes(self, path: Path, label: str, stem: str) -> Opened:
        own = replace(self, notes=[])
        with blaming(label, *_UNPACKING_ERRORS):
            return own._open(path, label, stem), own.notes

    def _open(self, path: Path, label: str, stem: str) -> list[Table]:
        suffix = path.suffix.lower()
        if path.stat().st_size == 0:
            self.notes.append(f"{label} is empty.")
            return []
        if suffix == ".gz":
            # DuckDB would unpack it on one thread, and again for each pass.
            unpacked = self._folder() / path.stem
            with gzip.open(path) as packed, unpacked.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
            return self._open(unpacked, label, stem)
        if suffix in files.PARQUET:
            return [typed_table(label, stem, parquet_sql(path), schema_of(self.db, parquet_sql(path)))]
        if suffix in files.JSON:
            return [self._json(path, label, stem)]
        if suffix in files.WORKBOOK:
            return self._sheets(path, label, stem)
        encoding = self.source.encoding or encoding_of(path)
        if not self.source.encoding and not encoding.lower().startswith("utf"):
            self.notes.append(f"{label} was decoded as {encoding}. Name another encoding with --encoding.")
        return [self._delimited(path, label, stem, encoding)]

    def _delimited(self, path: Path, label: str, stem: str, encoding: str) -> Table:
        return delimited_table(self.db, path, label, stem, encoding, self.known, self._folder())

    def _json(self, path: Path, label: str, stem: str) -> Table:
        reader = f"read_json({path_literal(path)}, hive_partitioning = false"
        # Strings stay text: DuckDB's own guess at 03-04-2024 would be silent.
        schema = [
            (name, found if found in ("BIGINT", "DOUBLE") or found.endswith(("]", ")")) else "VARCHAR")
            for name, found in schema_of(self.db, f"{reader}, sample_size = -1, map_inference_threshold = -1)")
        ]
        columns = ", ".join(f"{literal(name)}: {literal(type_name)}" for name, type_name in schema)
        return typed_table(label, stem, f"{reader}, columns = {{{columns}}})", schema)

    def _sheets(self, path: Path, label: str, stem: str) -> list[Table]:
        """The sheets that hold data. A cover or a summary names far fewer of the usual columns."""
        sheets: dict[str, Table] = {}
        with python_calamine.CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.height:
                    text = self._folder() / "sheet.csv"
                    with text.open("w", encoding="utf-8", newline="") as file:
                        csv.writer(file).writerows(map(cell_text, row) for row in sheet.iter_rows())
                    sheets[name] = replace(self._delimited(text, label, stem, "utf-8"), decimal=".")
        known = {name: sum(spelling(c.name) in self.known for c in table.columns) for name, table in sheets.items()}
        chosen = [name for name in sheets if known[name] == max(known.values()) or kind_named_by(name)]
        self.notes += [f'{label}: the sheet "{name}" was left out.' for name in sheets if name not in chosen]
        if len(chosen) == 1:
            return [sheets[chosen[0]]]
        return [replace(sheets[name], label=f"{label}, sheet {name}", stem=name) for name in chosen]

    def _unzip(self, file: Path) -> files.Inputs:
        if file.suffix.lower() != ".zip":
            return files.Inputs([file])
        folder = self._folder()
        with blaming(file.name, RuntimeError, *_UNPACKING_ERRORS), zipfile.ZipFile(file) as archive:
            archive.extractall(folder)
        while len(members := [path for path in folder.iterdir() if path.name[0] not in "._"]) == 1:
            folder = members[0]
            if not folder.is_dir():
                break
        try:
            return files.find_inputs(Source(data=str(folder)))
        except UserError as error:
            raise UserError(str(error).replace(str(folder), file.name)) from None

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.shelf.scratch))
