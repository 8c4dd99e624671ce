"""From the ways a time column is written to the formats that parse it."""

import re
from dataclasses import dataclass
from typing import Literal

EPOCH = "epoch"
EXCEL = "excel"

_TIME = re.compile(
    r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>.+?)"
    r"(?:(?P<gap>T|,? +(?:at )?|_)\d\d?(?P<colon>[:.])\d\d"
    r"(?P<seconds>(?P=colon)\d\d(?:(?P<mark>[.,])(?P<fraction>\d{1,9}))?)?(?P<half> ?[ap]m)?"
    r"(?P<utc> ?(?:Z|UTC|GMT))?(?P<offset> ?[+-]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?")
# With dashes and a short year, 24-01-31 could begin with its year too. Only --time-format reads that.
_YEAR_LAST = re.compile(r"\d\d?(?P<mark>[-/.]|\. )\d\d?(?P=mark)(?P<year>\d{4}|(?<!-)\d\d)")
_MONTH_NAMED = re.compile(r"(?:\d\d?\.?[- /][a-z]{3,9}|[a-z]{3,9}[- /]\d\d?),?[- /](?:\d{4}|\d\d)", re.IGNORECASE)
_DIGITS_ALONE = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


@dataclass(frozen=True)
class TimeFormat:
    pattern: str  # for strptime, or EPOCH or EXCEL
    digits: int | None = None  # the length that a value without separators must have

    @property
    def zone(self) -> Literal["offset", "utc", "local"]:
        if "%z" in self.pattern.lower():
            return "offset"
        return "utc" if self.pattern == EPOCH or self.pattern.upper().endswith(("Z", "UTC", "GMT")) else "local"


def format_of(value: str, day_first: bool | None) -> TimeFormat | None:
    """The format of values written like this one. None if there is none, or if it hangs on an unknown `day_first`."""
    if number := re.fullmatch(r"(\d+)(\.0+)?|\d+\.\d+(e\+\d+)?", value):
        digits = len(number[1] or "")
        if digits in _DIGITS_ALONE and (digits == 8 or "1980" <= value <= "2070"):
            return TimeFormat(_DIGITS_ALONE[digits] + (number[2] or ""), len(value))
        return TimeFormat(EPOCH)
    if compact := re.fullmatch(r"\d{8}([T _])\d{6}(Z?)", value):
        return TimeFormat(f"%Y%m%d{compact[1]}%H%M%S{compact[2]}", len(value))
    parts = _TIME.fullmatch(value)
    date = _date_pattern(parts["date"], day_first) if parts else None
    if not parts or not date:
        return None
    pattern = re.sub("[A-Za-z]+", lambda name: "%a" if len(name[0]) == 3 else "%A", parts["weekday"] or "") + date
    if parts["gap"]:
        pattern += f"{parts['gap']}{'%I' if parts['half'] else '%H'}{parts['colon']}%M"
        pattern += f"{parts['colon']}%S" if parts["seconds"] else ""
        pattern += parts["mark"] + ("%f" if len(parts["fraction"]) <= 6 else "%n") if parts["fraction"] else ""
        pattern += re.sub(r"\S+", "%p", parts["half"] or "") + (parts["utc"] or "")
        pattern += re.sub(r"\S+", "%z", parts["offset"] or "")
    return TimeFormat(pattern)


def needs_day_order(value: str) -> bool:
    return format_of(value, True) != format_of(value, False)


def day_first_in(pattern: str) -> bool | None:
    """What a user's format says about the order of day and month."""
    order = re.match(r"%-?([dm])\W+%-?[dm]", pattern)
    return order[1] == "d" if order else None


def _date_pattern(date: str, day_first: bool | None) -> str | None:
    if match := _YEAR_FIRST.fullmatch(date):
        return match[1].join(("%Y", "%m", "%d"))
    if re.fullmatch(r"\d{8}", date):
        return "%Y%m%d"
    if (match := _YEAR_LAST.fullmatch(date)) and day_first is not None:
        return match["mark"].join((*(("%d", "%m") if day_first else ("%m", "%d")), _year(match["year"])))
    if _MONTH_NAMED.fullmatch(date):
        day_and_month, year = re.split(r"(?<=\D)(?=\d+$)", date)
        named = re.sub("[A-Za-z]+", lambda name: "%b" if len(name[0]) == 3 else "%B", day_and_month)
        return re.sub(r"\d+", "%d", named) + _year(year)
    return None


def _year(digits: str) -> str:
    return "%Y" if len(digits) == 4 else "%y"
