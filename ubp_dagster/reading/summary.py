"""The record of one reading: how the data was understood, and what became of every row."""

from datetime import date
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from ubp_dagster.errors import UserError

UNPARSED_LIMIT = 0.01
_FILE = "reading.json"
_FILES_SHOWN = 6


class Day(BaseModel):
    model_config = ConfigDict(frozen=True)

    counts: dict[str, int]  # by kind
    digest: str  # of the day's canonical rows, in any order and any split into files


class Unparsed(BaseModel):
    """Rows of one file that failed in one way."""

    model_config = ConfigDict(frozen=True)

    file: str
    column: str | None
    example: str
    mend: str
    rows: int

    def __str__(self) -> str:
        place = f' in column "{self.column}"' if self.column else ""
        return f'{self.file}: can\'t parse "{self.example[:80]}"{place}'


class Reading(BaseModel):
    model_config = ConfigDict(frozen=True)

    layout: str
    files: list[str] = []
    columns: dict[str, str]  # role -> source column; the product table's roles begin with "items."
    unused_columns: list[str] = []
    events: dict[str, str]  # source value, or file name -> type
    time_formats: list[str] = []  # none where times came typed
    day_first: bool | None = None  # None where no date needed it
    timezone: str = "UTC"
    decimal: str | None = None  # None where no number needed it
    text_ids: list[str] = []  # which of client, item and url are text, and not int64
    rows: int  # the sum of counts and skipped
    counts: dict[str, int]
    skipped: dict[str, int]
    unparsed: list[Unparsed] = []
    item_rows: int = 0
    unparsed_items: list[Unparsed] = []
    notes: list[str] = []
    first_day: date
    last_day: date
    last_purchase_day: date | None
    prices_are_buckets: bool
    simulated: bool
    days: dict[date, Day]
    given_digest: str

    @classmethod
    def load(cls, folder: Path) -> "Reading":
        return cls.model_validate_json((folder / _FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def require_parsed(self) -> None:
        """Stop if more than 1% of the events, or of the product table, could not be parsed."""
        for failures, rows in ((self.unparsed, self.rows), (self.unparsed_items, self.item_rows)):
            failed = sum(failure.rows for failure in failures)
            if failed > UNPARSED_LIMIT * rows:
                worst = max(failures, key=lambda failure: failure.rows)
                raise UserError(
                    f"{worst}; {failed:,} of {rows:,} rows ({failed / rows:.1%}) can't be parsed.\n"
                    f"{worst.mend}, or go on without them with --allow-unparsed."
                )

    def describe(self) -> str:
        more = len(self.files) - _FILES_SHOWN
        facts = {
            "Layout": self.layout + (" (simulated data)" if self.simulated else ""),
            "Files": ", ".join(self.files[:_FILES_SHOWN]) + (f" and {more:,} more" if more > 0 else ""),
            "Dates": f"{self.first_day} to {self.last_day}, days beginning at 00:00 {self.timezone}",
            "Last purchase": str(self.last_purchase_day or "none"),
            "Time formats": ", ".join(self.time_formats),
            "Decimal mark": {".": "point", ",": "comma", None: ""}[self.decimal],
            "Prices": "quantile buckets, 0 to 99" if self.prices_are_buckets else "",
            "Rows": f"{self.rows:,}",
            "Product rows": f"{self.item_rows:,}" if self.item_rows else "",
            "Unused columns": ", ".join(self.unused_columns),
        }
        remarks = [*self.notes, *(f"{f} ({f.rows:,} rows). {f.mend}." for f in self.unparsed + self.unparsed_items)]
        sections = {
            "Columns": _aligned(self.columns),
            "Event names": _aligned(self.events),
            "Events": _counted(self.counts),
            "Skipped rows": _counted(self.skipped) or ["none"],
            "Notes": remarks,
        }
        lines = _aligned({label: fact for label, fact in facts.items() if fact})
        for title, body in sections.items():
            lines += ["", title, *(f"  {line}" for line in body)] if body else []
        return "\n".join(lines)


def _aligned(pairs: dict[str, str]) -> list[str]:
    width = max(map(len, pairs), default=0)
    return [f"{label:{width}}  {value}" for label, value in pairs.items()]


def _counted(counts: dict[str, int]) -> list[str]:
    width = len(f"{max(counts.values(), default=0):,}")
    return [f"{count:{width},}  {label}" for label, count in counts.items()]
