"""Each way of storing a log gives the canonical events that were written down."""

import csv
import gzip
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

from tests.reading.shop import KIND_OF, as_text, expected, log, read_path, write

SEEDS = (0, 1, 2)


def aligned(rows):
    lines = [list(rows[0]), *([str(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "".join("  ".join(map(str.ljust, line, widths)) + "\n" for line in lines)


def respelled(rows):
    names = ("Customer ID", "TIMESTAMP", " Event Type", "productId", "Product-Name", "Unit Price (EUR)", "Qty")
    return as_text([dict(zip(names, row.values(), strict=True)) for row in rows])


TEXTS = {
    "comma": as_text,
    "semicolon": lambda rows: as_text(rows, delimiter=";"),
    "tab": lambda rows: as_text(rows, delimiter="\t"),
    "pipe": lambda rows: as_text(rows, delimiter="|"),
    "aligned spaces": aligned,
    "all quoted": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL),
    "backslash escapes": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "padded cells": lambda rows: as_text([{name: f" {value} " for name, value in row.items()} for row in rows]),
    "bom": lambda rows: as_text(rows).encode("utf-8-sig"),
    "cp1252": lambda rows: as_text(rows).encode("cp1252"),
    "utf-16": lambda rows: as_text(rows, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "windows line ends": lambda rows: as_text(rows, lineterminator="\r\n"),
    "mixed line ends": lambda rows: as_text(rows).replace("\n", "\r\n", 40),
    "title": lambda rows: 'Sales, by customer\n"Exported 1 March\n\n' + as_text(rows),
    "empty rows": lambda rows: as_text(rows).replace("\n", "\n\n,,,,,,\n  \n", 9),
    "footer": lambda rows: as_text(rows) + "Total,,,,,9999,\n",
    "two exports joined": lambda rows: as_text(rows[:50]) + as_text(rows[50:]),
    "other column names": respelled,
    "columns reversed": lambda rows: as_text([dict(reversed(row.items())) for row in rows]),
}


def gzipped(folder, rows):
    return write(folder / "log.csv.gz", gzip.compress(as_text(rows).encode()))


def zipped(folder, rows):
    with zipfile.ZipFile(folder / "log.zip", "w") as archive:
        archive.writestr("export/first.csv", as_text(rows[:50]))
        archive.writestr("export/second.csv", as_text(rows[50:]))
        archive.writestr("__MACOSX/._first.csv", "\0")
    return folder / "log.zip"


def parquet(folder, rows):
    pd.DataFrame(rows).astype({"customer_id": float}).to_parquet(folder / "log.parquet")
    return folder / "log.parquet"


def json_lines(folder, rows):
    return write(folder / "log.jsonl", "".join(json.dumps(row, default=str) + "\n" for row in rows))


def workbook(folder, rows):
    book = openpyxl.Workbook()
    book.active.append(["Monthly report"])
    sheet = book.create_sheet("Data")
    for cells in (["Sales"], [], list(rows[0]), *(list(row.values()) for row in rows)):
        sheet.append(cells)
    book.save(folder / "log.xlsx")
    return folder / "log.xlsx"


def weekly_files(folder, rows):
    for week in {row["timestamp"].isocalendar().week for row in rows}:
        write(folder / f"week-{week}.csv", [row for row in rows if row["timestamp"].isocalendar().week == week])
    write(folder / "week-0.csv", "")
    write(folder / "README.txt", "Exported weekly.")
    return folder


def glob(folder, rows):
    write(folder / "other.csv", log(99))
    return weekly_files(folder, rows) / "week-*.csv"


def file_per_type(folder, rows):
    for event in KIND_OF:
        own = [{name: row[name] for name in row if name != "event"} for row in rows if row["event"] == event]
        write(folder / f"{event}s.csv", own)
    return folder


def awkward_path(folder, rows):
    write(folder / "it's \"a\" x'); drop table t; --/1.csv", log(99))
    return write(folder / "it's \"a\" x'); drop table t; --/[1].csv", rows)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", TEXTS)
def test_text_gives_the_events_of_its_clean_twin(read_csv, form, seed):
    result = read_csv(TEXTS[form](log(seed)))
    assert (result.events, result.reading.unparsed) == (expected(log(seed)), [])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "store", [gzipped, zipped, parquet, json_lines, workbook, weekly_files, glob, file_per_type, awkward_path]
)
def test_files_give_the_events_of_their_clean_twin(tmp_path, store, seed):
    assert read_path(store(tmp_path, log(seed))).events == expected(log(seed))


def test_another_encoding_is_read_when_named(read_csv):
    text = "user,date,product name,price\n1,2024-01-05,Łódź,3\n"
    assert read_csv(text.encode("cp1250"), encoding="cp1250").column("name") == ["Łódź"]


@pytest.mark.parametrize("plain_lines", [0, 4_500])
def test_utf8_is_not_mistaken_for_a_windows_encoding(read_csv, plain_lines):
    text = (
        "Sales\nuser;date;name;price\n" + f"1;2024-01-05;{'x' * 1000};1\n" * plain_lines + "2;2024-01-05;£ shop;2,50 €"
    )
    assert [(event.name, event.price) for event in read_csv(text).events if event.client == 2] == [("£ shop", 2.5)]


def test_a_guessed_encoding_is_shown(read_csv):
    assert "decoded as Windows-1252" in read_csv(TEXTS["cp1252"](log(0))).reading.describe()


def test_aligned_text_may_have_empty_cells(read_csv):
    text = "user  date        name       price\n1     2024-01-05             3.5\n22    2024-01-06  Green tea  4\n"
    result = read_csv(text)
    assert (result.column("name"), result.column("price")) == (["Green tea", None], [3.5, 4])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_sql_in_names_and_values_is_only_data(tmp_path, suffix):
    name, event = "who\"'); drop table t; --{{ 1 }}", "it's') or true --"
    frame = pd.DataFrame({name: ["a'b"], "date": ["2024-01-05"], "event": [event]})
    getattr(frame, f"to_{suffix}")(tmp_path / f"log.{suffix}", index=False)
    result = read_path(tmp_path / f"log.{suffix}", columns={"client": name}, events={event: "purchase"})
    assert (result.column("client"), result.column("kind")) == (["a'b"], ["product_buy"])
