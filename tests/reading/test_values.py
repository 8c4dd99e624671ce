"""Ids, times, money and event names, however they are written."""

import os
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from tests.reading.shop import as_text, expected, log, read_path, rewritten, write

SEEDS = (0, 1, 2)
BEYOND_THE_SAMPLE = 10_500


def epoch(unit):
    return lambda time: int(time.replace(tzinfo=UTC).timestamp()) * unit


def zoned(zone):
    return lambda time: time.replace(tzinfo=UTC).astimezone(zone).isoformat()


TIMES = {
    "iso": datetime.isoformat,
    "offset": zoned(timezone(timedelta(hours=5, minutes=30))),
    "negative offset": zoned(timezone(timedelta(hours=-8))),
    "seconds": epoch(1),
    "milliseconds": epoch(10**3),
    "microseconds": epoch(10**6),
    "nanoseconds": epoch(10**9),
    "two formats": lambda time: time.isoformat() if time.second % 2 else f"{time:%d/%m/%Y %H:%M:%S}",
} | {
    pattern: lambda time, pattern=pattern: time.strftime(pattern)
    for pattern in (
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H:%M:%S.000000000+00",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H:%M:%S",
        "%b %d, %Y %H:%M:%S",
        "%Y%m%d%H%M%S",
    )
}
MONEY = {
    "decimal comma": lambda price: f"{price:.2f}".replace(".", ","),
    "thousands": lambda price: f"{price:,.2f}",
    "dollars": lambda price: f"${price:,.2f}",
    "euros": lambda price: f"{price:_.2f} €".replace(".", ",").replace("_", "."),
    "zloty": lambda price: f"{price:_.2f} zł".replace(".", ",").replace("_", "\u00a0"),
    "francs": lambda price: f"CHF {price:_.2f}".replace("_", "'"),
}


def orders(**columns):
    """Rows with these columns, and plain values in the other necessary ones."""
    plain = {"user": 1, "date": "2024-01-05", "order": "A"}
    return [plain | dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", TIMES)
def test_times_give_the_events_of_their_clean_twin(read_csv, form, seed):
    assert read_csv(rewritten(log(seed), "timestamp", TIMES[form])).events == expected(log(seed))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", MONEY)
def test_money_gives_the_events_of_its_clean_twin(read_csv, form, seed):
    assert read_csv(as_text(rewritten(log(seed), "price", MONEY[form]), delimiter=";")).events == expected(log(seed))


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7"],
        [2**53, 2**53 + 1],
        [str(2**64), str(2**64 + 1)],
        ["+7", "1e3", "7"],
        ["1000.10", "1000.1"],
        ["Ann@example.com", "ann@example.com", "0b8f6c1e-6f0a-4b5e-9d3c-2a1f4e5d6c7b"],
    ],
)
def test_ids_come_out_as_they_went_in(read_csv, ids):
    assert read_csv(orders(user=ids)).column("client") == sorted(ids)


def test_ids_written_as_floats_are_integers_and_blanks_are_no_client(read_csv):
    result = read_csv(orders(user=["17850.0", "NA", "NULL", "", " ", "12.0"]))
    assert result.column("client") == [12, 17850]
    assert result.reading.skipped == {"no client": 4}


def test_anonymous_rows_are_counted_once_though_the_file_is_parsed_twice(read_csv):
    reading = read_csv(orders(user=[7, "", "NA"] * BEYOND_THE_SAMPLE + ["007"])).reading
    assert reading.skipped == {"no client": 2 * BEYOND_THE_SAMPLE}
    assert reading.counts == {"product_buy": BEYOND_THE_SAMPLE + 1}


def test_a_late_text_id_makes_the_whole_column_text(read_csv):
    assert set(read_csv(orders(user=[7] * BEYOND_THE_SAMPLE + ["007"])).column("client")) == {"7", "007"}


@pytest.mark.parametrize("written", ["2024-01-31", "20240131", "31/01/2024", "1/31/2024", "31-Jan-2024", "2024/1/31"])
def test_a_date_alone_is_its_midnight(read_csv, written):
    assert read_csv(orders(date=[written])).column("ts") == [datetime(2024, 1, 31)]


@pytest.mark.parametrize(
    ("last", "first"), [("13/04/2024", datetime(2024, 4, 3)), ("04/13/2024", datetime(2024, 3, 4))]
)
def test_the_last_row_settles_the_order_of_day_and_month(read_csv, last, first):
    times = read_csv(orders(date=["03/04/2024"] * BEYOND_THE_SAMPLE + [last])).column("ts")
    assert times == [first] * BEYOND_THE_SAMPLE + [datetime(2024, 4, 13)]


def test_a_daily_file_takes_the_order_of_day_and_month_from_the_others(tmp_path):
    write(tmp_path / "a.csv", orders(date=["03/04/2024"]))
    write(tmp_path / "b.csv", orders(date=["13/04/2024"]))
    assert read_path(tmp_path).column("ts") == [datetime(2024, 4, 3), datetime(2024, 4, 13)]


@pytest.mark.parametrize(
    ("written", "time_format"), [("03/04/2024", "%d/%m/%Y"), ("04/03/2024", "%m/%d/%Y"), ("45385", "excel")]
)
def test_time_format_settles_what_the_column_cannot(read_csv, written, time_format):
    assert read_csv(orders(date=[written]), time_format=time_format).column("ts") == [datetime(2024, 4, 3)]


def test_a_date_with_its_hour_is_no_epoch(read_csv):
    assert read_csv(orders(date=["2024013112"])).column("ts") == [datetime(2024, 1, 31, 12)]


def test_day_numbers_among_dates_count_as_unparsed_and_not_as_strays(read_csv):
    rows = orders(date=["13/04/2024", "45385"])
    assert [(failure.example, failure.rows) for failure in read_csv(rows).reading.unparsed] == [("45385", 1)]
    assert read_csv(rows, time_format="excel").column("ts") == [datetime(2024, 4, 3), datetime(2024, 4, 13)]


def test_date_and_clock_columns_are_one_time(read_csv):
    assert read_csv(orders(time=["17:45:00"])).column("ts") == [datetime(2024, 1, 5, 17, 45)]


@pytest.mark.parametrize("form", ["offset", "milliseconds", "%Y-%m-%d %H:%M:%S UTC"])
def test_instants_are_moved_to_the_shops_zone(read_csv, form):
    rows, zone = log(0, days=120), "America/New_York"
    local = rewritten(
        rows, "timestamp", lambda t: t.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).replace(tzinfo=None)
    )
    assert read_csv(rewritten(rows, "timestamp", TIMES[form]), timezone=zone).events == expected(local)


@pytest.mark.parametrize("name", ["Date (UTC)", "timestamp_utc"])
def test_a_zone_in_the_columns_name_counts(read_csv, name):
    result = read_csv(f"user,{name},qty\n1,2024-01-05 01:00,1\n1,2024-01-05T03:00+02:00,1", timezone="America/New_York")
    assert result.column("ts") == [datetime(2024, 1, 4, 20)] * 2


def test_times_without_a_zone_are_the_shops_own(read_csv):
    assert read_csv(log(0), timezone="Asia/Tokyo").events == expected(log(0))


def test_the_machines_zone_and_locale_change_nothing(tmp_path, read_csv):
    here = read_csv(rewritten(log(0), "timestamp", TIMES["offset"])).reading
    script = "import sys; from tests.reading.shop import read_path; print(read_path(sys.argv[1]).reading.days)"
    elsewhere = os.environ | {"TZ": "Pacific/Auckland", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "export.csv"], env=elsewhere, text=True)
    assert output.strip() == str(here.days)


@pytest.mark.parametrize("stray", ["1970-01-01", "2099-12-31", "9999-12-31", "2038-01-19", "2000-01-01"])
def test_a_stray_date_does_not_move_the_range(read_csv, stray):
    reading = read_csv(orders(date=["2024-01-05", "2024-02-10"] * 60 + [stray])).reading
    assert (reading.first_day, reading.last_day) == (date(2024, 1, 5), date(2024, 2, 10))
    assert reading.last_purchase_day == date(2024, 2, 10)
    assert "1  date before 1980 or after 2069" in reading.describe() or "far outside" in reading.describe()


@pytest.mark.parametrize(
    ("columns", "price", "quantity"),
    [
        ({"price": [2.5], "quantity": [4]}, 2.5, 4),
        ({"total": [10], "quantity": [4]}, 2.5, 4),
        ({"total": [10], "price": [2.5]}, 2.5, 4),
        ({"total": [10]}, 10, 1),
        ({"order total": [10]}, 10, 1),
    ],
)
def test_price_times_quantity_is_what_the_line_cost(read_csv, columns, price, quantity):
    [event] = read_csv(orders(**columns)).events
    assert (event.kind, event.price, event.quantity) == ("product_buy", price, quantity)


@pytest.mark.parametrize(
    "columns",
    [
        {"price": [5], "quantity": [-2]},
        {"total": [-10], "quantity": [2]},
        {"total": ["($10.00)"], "quantity": [-2]},
        {"total": ["10,00-"], "quantity": [2]},
        {"price": [5], "quantity": [2], "event": ["Refund"]},
    ],
)
def test_a_refund_is_no_purchase(read_csv, columns):
    [event] = read_csv(orders(**columns)).events
    assert (event.kind, event.price, event.quantity) == ("refund", 5, 2)


def test_purchases_without_a_price_are_kept_and_pointed_out(read_csv):
    reading = read_csv(orders(event=["order", "order", "order", "view"], price=[5, "n/a", "", ""])).reading
    assert reading.counts == {"product_buy": 3, "page_visit": 1}
    assert "no price (2)" in reading.describe()


@pytest.mark.parametrize(("event", "total"), [("order", -3), ("refund", 3)])
def test_a_refund_of_money_without_goods_still_reduces_spend(read_csv, event, total):
    result = read_csv(orders(event=[event, "order"], price=[5, 5], total=[total, 0], quantity=[0, 0]))
    assert [(event.kind, event.price, event.quantity) for event in result.events] == [("refund", 3, 1)]
    assert result.reading.skipped == {"quantity is zero": 1}


@pytest.mark.parametrize(
    "columns",
    [
        {"status": ["", "Cancelled", "refunded"]},
        {"order status": ["partially_refunded", "wc-cancelled", "Shipped - Returned to Seller"]},
        {"is_cancelled": ["0", "1", "True"]},
        {"cancelled_at": ["0000-00-00 00:00:00", "2024-01-07", "07/01/2024"]},
        {"status": ["paid", "void", "paid"], "returned": ["no", "no", "yes"]},
    ],
)
def test_a_cancelled_order_is_no_purchase(read_csv, columns):
    result = read_csv(orders(user=[1, 2, 3], **columns))
    assert (result.column("client"), result.reading.skipped) == ([1], {"order cancelled or refunded": 2})


def test_the_status_column_can_be_named_or_left_out(read_csv):
    rows = orders(user=[1, 2, 3], status=["cancelled", "", ""], stage=["", "cancelled", ""])
    assert read_csv(rows, columns={"status": "stage"}).column("client") == [1, 3]
    assert read_csv(rows, columns={"status": "status+stage"}).column("client") == [3]
    assert read_csv(orders(status=["cancelled"]), columns={"status": ""}).column("kind") == ["product_buy"]


@pytest.mark.parametrize(("last", "price"), [("2,5", 1.234), ("2.5", 1234)])
def test_the_last_row_settles_the_decimal_mark(read_csv, last, price):
    assert set(read_csv(orders(price=["1,234"] * BEYOND_THE_SAMPLE + [last])).column("price")) == {price, 2.5}


@pytest.mark.parametrize(("mark", "price"), [(",", 1.234), (".", 1234)])
def test_decimal_settles_what_the_column_cannot(read_csv, mark, price):
    assert read_csv(orders(price=["1,234"]), decimal=mark).column("price") == [price]


def test_usual_event_names_are_known_in_any_spelling(read_csv):
    names = ["view", "view_item", "Page View", "cart", "addtocart", "\uff30URCHASE", "transaction", "order", "search"]
    counts = read_csv(orders(event=names)).reading.counts
    assert counts == {"page_visit": 3, "add_to_cart": 2, "product_buy": 3, "search_query": 1}


def test_other_events_are_counted_until_they_are_mapped(read_csv):
    rows = orders(event=["view"] * BEYOND_THE_SAMPLE + ["wish", "wish", "4", "cart", ""])
    assert read_csv(rows).reading.skipped == {'unknown event "wish"': 2, 'unknown event "4"': 1, "no event name": 1}
    mapped = read_csv(rows, events={"wish": "add_to_cart", "4": "purchase", "view": "ignore"}).reading
    assert mapped.counts == {"product_buy": 1, "add_to_cart": 3}
    assert mapped.skipped == {"ignored with --event": BEYOND_THE_SAMPLE, "no event name": 1}


def test_every_row_is_used_or_counted_under_a_reason(read_csv):
    lines = [
        "1,2024-01-05,2",
        ",2024-01-05,2",
        "1,,2",
        "1,soon,2",
        "1,2024-01-05,two",
        "1,2024-01-05,0",
        ",,",
        "1,2,3,4",
    ]
    reading = read_csv("\n".join(["user,date,qty", *lines, "user,date,qty"])).reading
    reasons = ["no client", "no time", "unreadable time", "unreadable quantity", "quantity is zero", "empty row"]
    assert reading.skipped == dict.fromkeys([*reasons, "line doesn't fit the header", "repeated header"], 1)
    assert (reading.rows, reading.counts) == (9, {"product_buy": 1})
