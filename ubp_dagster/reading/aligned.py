"""Text whose columns are set apart by spaces, which DuckDB's reader has no dialect for."""

import csv
import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np


def aligned_rows(lines: list[str]) -> Iterator[list[str]]:
    """The cells of each line, the header's first."""
    lines = [line.rstrip() for line in lines if line.strip("-=+ \n")]
    rows = [re.split(r" {2,}", line.strip()) for line in lines]
    if len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows):
        return iter(rows)
    if not any("  " in line for line in lines[:1]) and len(_edges(lines)) <= len(lines[0].split()):
        return csv.reader(lines, delimiter=" ", skipinitialspace=True)
    # An empty cell, or one with spaces in it, leaves only its position to go by.
    edges = _edges(lines)
    return ([line[start:stop].strip() for start, stop in pairwise(edges)] for line in lines)


def _edges(lines: list[str]) -> list[int]:
    """Where columns begin and end. A stretch of ink joins its nearer neighbour unless it has a name and values."""
    header = lines[0]
    has_values = np.zeros(max(map(len, lines)), bool)
    for line in lines[1:]:
        has_values[: len(line)] |= _ink(line)
    ink = has_values.copy()
    ink[: len(header)] |= _ink(header)
    spans = np.flatnonzero(np.diff(ink, prepend=False, append=False)).reshape(-1, 2).tolist()

    at = 0
    while at < len(spans) and len(spans) > 1:
        start, stop = spans[at]
        before = start - spans[at - 1][1] if at else np.inf
        after = spans[at + 1][0] - stop if at + 1 < len(spans) else np.inf
        is_word_of_a_name = not has_values[start:stop].any() and min(before, after) == 1
        if header[start:stop].strip() and not is_word_of_a_name:
            at += 1
        else:
            at -= before <= after
            spans[at : at + 2] = [[spans[at][0], spans[at + 1][1]]]
    return [0, *(stop for _, stop in spans)]


def _ink(line: str) -> np.ndarray:
    return np.frombuffer(line.encode("utf-32-le"), np.uint32) != ord(" ")
