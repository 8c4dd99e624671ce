"""Which cutoffs a log allows, and which of them can be scored."""

from datetime import date, timedelta
from pathlib import Path

from ubp_dagster.errors import UserError
from ubp_dagster.reading.summary import Reading

LABEL_FILES = ("train_target.parquet", "validation_target.parquet")


def as_date(value: date | str) -> date:
    try:
        return date.fromisoformat(str(value).strip().removesuffix(" 00:00:00"))
    except ValueError:
        raise UserError(f'"{value}" isn\'t a date. Write it like 2024-01-31.') from None


def latest_cutoff(reading: Reading) -> date:
    return reading.last_day + timedelta(1)


def backtest_cutoff(reading: Reading, source: Path, horizon: int) -> date:
    """The last one that two horizons follow. `source` is the folder that the reading wrote."""
    if given_label_files(reading, source, latest_cutoff(reading)):
        return latest_cutoff(reading)
    return (reading.last_purchase_day or reading.last_day) + timedelta(1 - 2 * horizon)


def given_label_files(reading: Reading, source: Path, cutoff: date) -> list[Path]:
    """The organizers' script leaves the two horizons after the history in files of their own."""
    files = [source / "lists" / name for name in LABEL_FILES]
    return files if cutoff == latest_cutoff(reading) and all(file.exists() for file in files) else []


def why_unscored(reading: Reading, source: Path, cutoff: date, horizon: int) -> str | None:
    if given_label_files(reading, source, cutoff):
        return None
    if not reading.last_purchase_day:
        return "the data has no purchases"
    if cutoff + timedelta(2 * horizon - 1) > reading.last_purchase_day:
        last = reading.last_purchase_day
        return f"scoring needs {2 * horizon} days after the cutoff, and the last purchase is on {last}"
    if cutoff <= reading.first_day:
        days = (reading.last_purchase_day - reading.first_day).days + 1
        return f"a backtest needs over {2 * horizon} days, and the purchases span {days}. Try a shorter --horizon"
    return None


def require_history(reading: Reading, cutoff: date) -> None:
    if cutoff <= reading.first_day:
        raise UserError(f"There are no events before the cutoff {cutoff}: the first is on {reading.first_day}.")
