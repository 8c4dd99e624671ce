"""Delimited text: finds the header, and hands DuckDB's reader UTF-8 that begins with it."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import chardet
import numpy as np

from ubp_dagster.database import Connection
from ubp_dagster.errors import UserError
from ubp_dagster.reading.aligned import aligned_rows
from ubp_dagster.reading.tables import MAX_LINE_BYTES, Column, Table, path_literal, require_width
from ubp_dagster.reading.vocabulary import spelling
from ubp_dagster.sql import literal, render

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_BLOCK_BYTES = 2**16
_SAMPLE_BYTES = 2**22
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        found = chardet.detect(file.read(_SAMPLE_BYTES), max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
    # What begins as ASCII may go on as UTF-8.
    return (found["encoding"] or "ascii").replace("ascii", "utf-8")


def delimited_table(
    db: Connection, path: Path, label: str, stem: str, encoding: str, known: frozenset[str], scratch: Path
) -> Table:
    has_mixed_line_ends = len(_line_ends(path, label)) > 1
    head = list(islice(_lines(path, label, encoding), _HEADER_WITHIN_LINES))
    if not any(line.strip() for line in head):
        raise UserError(f"{label}: has no header in its first {_HEADER_WITHIN_LINES} lines.")
    start = max(range(len(head)), key=lambda number: _header_score(head[number], known))
    is_aligned = not any(delimiter in head[start] for delimiter in _DELIMITERS)

    if start or is_aligned or has_mixed_line_ends or spelling(encoding) not in ("utf8", "utf8sig", "ascii"):
        plain = scratch / "plain.csv"
        with plain.open("w", encoding="utf-8", newline="") as file:
            lines = islice(_lines(path, label, encoding), start, None)
            if is_aligned:
                csv.writer(file).writerows(aligned_rows(list(lines)))
            else:
                file.writelines(lines)
        path = plain

    delimiter = "," if is_aligned else max(_DELIMITERS, key=lambda mark: _delimiter_score(head[start], mark, known))
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            names = [name.strip() for name in next(csv.reader(file, delimiter=delimiter, skipinitialspace=True))]
        except csv.Error as error:
            raise UserError(f"{label}: its first line is no header ({error}).") from error
    require_width(label, len(names))
    dialect = f"{path_literal(path)}, delim = {literal(delimiter)}, quote = '\"', comment = '', header = true"
    # Positional names: DuckDB would quietly rename the second of two columns called `price`.
    columns = tuple(Column(name, f"c{position}") for position, name in enumerate(names))
    sql = render(
        "reading/delimited.sql",
        dialect=dialect,
        escape=_escape(db, dialect) if any('\\"' in line for line in head) else '"',
        columns=columns,
        max_line_bytes=MAX_LINE_BYTES,
    )
    return Table(label, stem, sql, columns, is_delimited=True)


def malformed_lines(db: Connection, table: Table) -> tuple[int, int, str]:
    """Of the lines that the last scan couldn't split into columns: the blank ones, the others, and an example."""
    if not table.is_delimited:
        return 0, 0, ""
    [(blank, others, example, undecoded, runaway)] = db.execute(render("reading/malformed.sql")).fetchall()
    db.execute("drop table malformed; drop table malformed_scans")
    if undecoded:
        raise _undecodable(table.label)
    if runaway:
        raise UserError(f"{table.label}: a quote on line {runaway:,} is never closed. Close it, or export again.")
    return blank, others, example or ""


def _line_ends(path: Path, label: str) -> set[str]:
    """The kinds of line end, of which DuckDB's strict reader takes one a file. Refuses overlong lines."""
    line_ends = set()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            rest = file.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES and b"\r" not in rest:
                raise UserError(f"{label}: has a line longer than the limit of {MAX_LINE_BYTES:,} bytes.")
            if b"\r" in block or b"\r" in rest:
                codes = np.frombuffer(block + rest, np.uint8)
                are_paired = np.array_equal(codes[:-1] == ord("\r"), codes[1:] == ord("\n"))
                line_ends |= {"windows"} if are_paired else {"windows", "other"}
            else:
                line_ends.add("other")
    return line_ends


def _undecodable(label: str) -> UserError:
    return UserError(f"{label}: can't be decoded as text. Name its encoding, as in --encoding cp1252.")


def _lines(path: Path, label: str, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file
    except UnicodeError as error:
        raise _undecodable(label) from error
    except LookupError as error:
        raise UserError(f"--encoding {encoding}: no such encoding. Try utf-8, utf-16 or cp1252.") from error


def _header_score(line: str, known: frozenset[str]) -> tuple[int, int]:
    """The header is the first line with the most known names or, where no line has two, with the most cells."""
    is_delimited = any(delimiter in line for delimiter in _DELIMITERS)
    cells = re.split(f"[{_DELIMITERS}]" if is_delimited else r"\s{2,}" if "  " in line.strip() else r"\s", line)
    names = len({spelling(cell.strip('" \n')) for cell in cells} & known)
    return (names, 0) if names > 1 else (0, sum(bool(cell.strip()) for cell in cells))


def _delimiter_score(header: str, delimiter: str, known: frozenset[str]) -> tuple[int, int]:
    cells = header.split(delimiter)
    return sum(spelling(cell) in known for cell in cells), len(cells)


def _escape(db: Connection, dialect: str) -> str:
    [(escape,)] = db.execute(f"select Escape from sniff_csv({dialect}, ignore_errors = true)").fetchall()
    return "\\" if escape == "\\" else '"'
