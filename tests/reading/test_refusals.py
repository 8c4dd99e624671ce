"""Where data can't be read safely, one message names the file, the column, a value and the mend."""

import gzip

import pytest

from tests.reading.shop import as_text, log, read_path, write
from ubp_dagster.errors import UserError

ORDERS = "user,date,price\n"
LOG = as_text(log(0))

# By name: the file's content, the flags, and what the message must hold beside the file's name.
BAD_FILES = {
    "day or month": (ORDERS + "1,03/04/2024,2", {}, ['"03/04/2024"', '"date"', "--time-format '%d/%m/%Y'", "%m/%d/%Y"]),
    "day and month": (ORDERS + "1,13/04/2024,2\n1,04/14/2024,2", {}, ["13/04/2024", "04/14/2024", "--time-format"]),
    "unknown times": (ORDERS + "1,week 5,2", {}, ['"week 5"', '"date"', "--time-format"]),
    "day numbers": (ORDERS + "1,45385,2", {}, ['"45385"', '"date"', "--time-format excel"]),
    "decimals or thousands": (ORDERS + "1,2024-01-05,1.234", {}, ['"1.234"', '"price"', "--decimal"]),
    "rounded id": (ORDERS + "1.23457E+15,2024-01-05,2", {}, ["1.23457E+15", '"user"', "as text"]),
    "two clients": ("user_id,customer_id,date,price\n8,9,2024-01-05,2", {}, ["(8)", "--column client=customer_id"]),
    "one name twice": ("user,date,price,price\n1,2024-01-05,2,3", {}, ['"price" (2)', '"price" (3)', "Rename"]),
    "amount": ("user,date,price,Amount\n1,2024-01-05,2,3", {}, ["--column quantity=Amount", "--column total=Amount"]),
    "amount and an odd price": ("user,order_dt,amount,net price\n1,2024-01-05,2,3", {}, ["--column quantity=amount"]),
    "no client column": ("who,date,price\n1,2024-01-05,2", {}, ["--column client=NAME", "who, date, price"]),
    "no such column": (LOG, {"columns": {"client": "buyer"}}, ['"buyer"', "customer_id"]),
    "views or orders": ("user,date,sku\n1,2024-01-05,2", {}, ["--event '*=page_visit'", "--event '*=product_buy'"]),
    "numeric codes": ("user,date,event\n1,2024-01-05,4", {}, ['"event"', '"4"', "--event 4=product_buy"]),
    "hidden event column": (LOG.replace("event", "what"), {}, ['"what"', "--column event=what"]),
    "hidden refunds": (
        "user,date,price,doc\n" + "1,2024-01-05,2,Invoice\n" * 300 + "1,2024-01-06,2,Credit note",
        {},
        ['"Credit note"', "--column event=doc"],
    ),
    "hidden status": ("user,date,price,stage\n1,2024-01-05,2,cancelled", {}, ['"cancelled"', "--column status=stage"]),
    "two prices": ("user,date,price,sale price\n1,2024-01-05,3,2", {}, ["--column 'price=sale price'"]),
    "no clients": (ORDERS + "NA,2024-01-05,2", {}, ["no client (1)", '"user"', "--column"]),
    "header alone": (ORDERS, {}, ["no rows"]),
    "empty": ("", {}, ["empty"]),
    "open quote": (ORDERS + '1,2024-01-05,"2\n1,2024-01-06,3\n', {}, ["line 2", "never closed"]),
    "wrong encoding": (LOG.encode("cp1252"), {"encoding": "utf-8"}, ["--encoding"]),
    "long line": (ORDERS + "1,2024-01-05," + "9" * 2_100_000, {}, ["2,000,000 bytes"]),
    "many columns": ("user,date" + ",x" * 2000 + "\n", {}, ["2,002 columns", "2,000"]),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_refusal_names_the_cause_and_the_mend(read_csv, case):
    content, flags, parts = BAD_FILES[case]
    with pytest.raises(UserError) as refusal:
        read_csv(content, **flags)
    message = str(refusal.value)
    assert [part for part in ["export.csv", *parts] if part not in message] == []
    assert len(message.splitlines()) <= 2


@pytest.mark.parametrize(
    ("flags", "flag"),
    [
        ({"columns": {"buyer": "x"}}, "--column buyer"),
        ({"events": {"view": "gaze"}}, "--event view=gaze"),
        ({"timezone": "Mars/Olympus"}, "--timezone Mars/Olympus"),
        ({"time_format": "DD/MM/YYYY"}, "--time-format DD/MM/YYYY"),
        ({"decimal": ";"}, "--decimal ;"),
        ({"encoding": "klingon"}, "--encoding klingon"),
    ],
)
def test_a_bad_flag_is_named(read_csv, flags, flag):
    with pytest.raises(UserError, match=f"^{flag}"):
        read_csv(LOG, **flags)


@pytest.mark.parametrize("name", ["log.csv.gz", "log.zip", "log.parquet", "log.xlsx", "log.jsonl"])
def test_a_damaged_file_is_named(read_csv, name):
    with pytest.raises(UserError, match=f"^{name}: can't be read"):
        read_csv(gzip.compress(LOG.encode())[:500], name)


def test_a_column_of_lists_fills_no_role(read_csv):
    with pytest.raises(UserError, match='"skus" holds lists'):
        read_csv('{"user": 1, "date": "2024-01-05", "skus": [1, 2]}', "log.jsonl", columns={"item": "skus"})


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"nowhere\.csv: no such file"):
        read_path(tmp_path / "nowhere.csv")


def test_a_lone_files_name_does_not_say_what_its_rows_are(read_csv):
    with pytest.raises(UserError, match="views or orders"):
        read_csv(ORDERS + "1,2024-01-05,2", "query.csv")


def test_beside_views_a_price_does_not_make_a_file_orders(tmp_path):
    for name in ("views.csv", "wishlist.csv"):
        write(tmp_path / name, ORDERS + "1,2024-01-05,2")
    with pytest.raises(UserError, match="--event wishlist=page_visit"):
        read_path(tmp_path)


def test_more_than_one_percent_of_unparsed_rows_stops_a_run(read_csv):
    good = ORDERS + "1,2024-01-05,2\n" * 98 + "1,soon,2\n"
    read_csv(good + "NA,2024-01-05,2\n").reading.require_parsed()
    with pytest.raises(UserError, match=r'(?s)export.csv.*"soon" in column "date"; 2 of 100 rows.*--allow-unparsed'):
        read_csv(good + "1,soon,2\n").reading.require_parsed()
