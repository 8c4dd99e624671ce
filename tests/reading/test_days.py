"""A day's events and digest follow from the rows up to that day, however they are split into files."""

import random
from datetime import date, datetime

import pytest

from tests.reading.shop import expected, log, read_path, rewritten, write

SEEDS = (0, 1, 2)
CUTOFF = datetime(2024, 1, 25)


def read_files(folder, *files, **options):
    for number, rows in enumerate(files):
        write(folder / f"{number}.csv", rows)
    return read_path(folder, **options)


def past(result):
    days = {day: facts for day, facts in result.reading.days.items() if day < CUTOFF.date()}
    return days, {event: count for event, count in result.events.items() if event.ts < CUTOFF}


@pytest.mark.parametrize("seed", SEEDS)
def test_row_order_and_shards_change_no_event_and_no_digest(tmp_path, read_csv, seed):
    rows = log(seed, count=400)
    shuffled = random.Random(seed).sample(rows, len(rows))
    shards = read_files(tmp_path / "shards", shuffled[::3], shuffled[1::3], shuffled[2::3])
    assert shards.events == expected(rows)
    assert shards.reading.days == read_csv(rows).reading.days


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("count", "days"), [(120, 60), (120, 1), (3000, 3)])
def test_overlapping_exports_count_their_shared_lines_once(tmp_path, seed, count, days):
    rows = log(seed, count, days)
    a, b, c, d = (rows[len(rows) * fifth // 5]["timestamp"] for fifth in range(1, 5))
    spans = [(datetime.min, b), (a, d), (c, datetime.max)]
    files = [[row for row in rows if start <= row["timestamp"] < stop] for start, stop in spans]
    result = read_files(tmp_path, *files)
    assert result.events == expected(rows)
    assert result.reading.skipped == {"also in an overlapping file": sum(map(len, files)) - len(rows)}


def test_the_later_of_two_exports_has_the_last_word_on_a_line(tmp_path):
    revised = rewritten(log(0), "price", lambda price: 1.5)
    assert read_files(tmp_path, log(0)[:60], revised).events == expected(revised)


def test_one_export_cut_between_two_equal_lines_keeps_both(tmp_path):
    rows = log(0, days=2)
    cut = next(at for at in range(10, len(rows)) if rows[at] == rows[at - 1])
    assert read_files(tmp_path, rows[:cut], rows[cut:]).events == expected(rows)


@pytest.mark.parametrize(
    "future",
    [
        lambda rows: [],
        lambda rows: rows * 30,
        lambda rows: rewritten(rows, "sku", lambda sku: sku + 50),
        lambda rows: rewritten(rows, "price", lambda price: f"${price:,.2f}"),
        lambda rows: rewritten(rows, "timestamp", lambda time: time.replace(year=2032)),
    ],
    ids=["deleted", "added", "other items", "other spelling", "moved"],
)
def test_later_rows_change_nothing_before_the_cutoff(tmp_path, future):
    rows = log(0)
    rows = [rows[0] | {"timestamp": datetime(2001, 1, 1)}, *rows]
    older, newer = rows[:110], rewritten(rows[20:], "price", lambda price: 1.5)
    changed = [row for row in newer if row["timestamp"] < CUTOFF]
    changed += future([row for row in newer if row["timestamp"] >= CUTOFF])
    before = past(read_files(tmp_path / "before", older, newer))
    assert sum(before[1].values()) == sum(row["timestamp"] < CUTOFF for row in rows)
    assert past(read_files(tmp_path / "after", older, changed)) == before


def test_an_earlier_reading_settles_what_later_rows_had_settled(read_csv):
    text = 'user,date,price\n7,03/01/2024,"1,234"\n'
    whole = read_csv(text + '007,26/01/2024,"2,5"\n')
    assert past(read_csv(text, like=whole.reading)) == past(whole)
    assert [(event.client, event.ts, event.price) for event in past(whole)[1]] == [("7", datetime(2024, 1, 3), 1.234)]


@pytest.mark.parametrize("column", ["user", "order", "sku", "category", "name", "price", "qty", "url", "query"])
def test_a_changed_value_changes_its_days_digest_alone(read_csv, column):
    row = dict.fromkeys(["user", "order", "sku", "category", "name", "price", "qty", "url", "query"], 1)
    first, second = row | {"date": "2024-01-05"}, row | {"date": "2024-01-06"}
    before, after = (read_csv([first, last]).reading.days for last in (second, second | {column: 2}))
    assert [day for day in before if before[day] != after[day]] == [date(2024, 1, 6)]


def test_rows_that_an_earlier_reading_took_for_views_stay_views(read_csv):
    text = "user,date,price\n1,2024-01-05,2"
    assert read_csv(text, like=read_csv(text, events={"*": "view"}).reading).column("kind") == ["page_visit"]
