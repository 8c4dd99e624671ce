"""How money and quantities are written. The patterns here serve Python and DuckDB alike."""

import re

# Currency signs and codes, and the spaces and apostrophes that group digits.
DECORATION = (
    "(?:US|CA|AU|NZ|HK|MX|[ACRS])?[$¢£¤¥\u20a0-\u20c0円元]|[A-Z]{3}"
    "|zł|Kč|Ft|lei|(?:kr|Fr|Rs|\u0440\u0443\u0431)\\.?"
    "|[ \t'\u2019\u00a0\u202f\u2009]"
)
MINUS = "[-\u2212\u2013(]"


def pattern(mark: str | None) -> str:
    """A whole undecorated number with that decimal mark. With none, it is an integer."""
    digits = r"\d+"
    if mark:
        group = "," if mark == "." else r"\."
        # Groups of two are India's lakh and crore.
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
        digits = rf"(?:{whole}(?:[{mark}]\d+)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return rf"(?:{MINUS}|\+)?{digits}[-)]?"


def marks_that_fit(value: str) -> list[str]:
    """The decimal marks under which a value is a number: both for 1,234, and none where it has no mark."""
    bare = re.sub(DECORATION, "", value)
    return [] if re.fullmatch(pattern(None), bare) else [mark for mark in ".," if re.fullmatch(pattern(mark), bare)]


def is_plain(value: str, mark: str | None) -> bool:
    return bool(re.fullmatch(rf"-?\d+(?:[{mark}]\d+)?" if mark else r"-?\d+", value))
