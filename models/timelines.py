"""Summaries of when things happened, as they looked on any earlier day."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

DECAYS = np.array([2, 7, 21, 63, 250], np.float32)  # days
RHYTHM = 5  # columns


@dataclass(frozen=True)
class Timelines:
    """Many rows of days. Entries are ordered by row, then by age; a row has one entry per day."""

    rows: int
    row: np.ndarray
    age: np.ndarray  # 0 on the day before the cutoff

    def decayed(self, origin: int, weights: np.ndarray | None = None, decays: np.ndarray = DECAYS) -> np.ndarray:
        """(rows, decays): the days before `origin`, or their weights, each shrunk by exp(-age / decay)."""
        ages = np.arange(self.age.max(initial=0) + 1, dtype=np.float32)[:, None] - origin
        kernel = np.exp(-ages.clip(min=0) / decays) * (ages >= 0)
        entries = np.ones(len(self.age), np.float32) if weights is None else weights
        return sparse.csr_array((entries, self.age, self._offsets), (self.rows, len(kernel))) @ kernel

    def between(self, start: int, stop: int) -> np.ndarray:
        """Whether each row has a day with start <= age < stop."""
        return np.bincount(self.row[(self.age >= start) & (self.age < stop)], minlength=self.rows) > 0

    def rhythm(self, origin: int) -> np.ndarray:
        """(rows, 5): seen at all, and the logs of recency, tenure, the mean gap and overdueness. 0 if unseen."""
        counts = np.bincount(self.row[self.age >= origin], minlength=self.rows)
        seen, columns = np.flatnonzero(counts), np.zeros((self.rows, RHYTHM), np.float32)
        stop, count = self._offsets[seen + 1], counts[seen]
        last, first = self.age[stop - count] - origin + 1, self.age[stop - 1] - origin + 1
        gap = (first - last) / np.maximum(count - 1, 1)
        overdue = np.where(count > 1, np.log(last / np.maximum(gap, 1)), 0)
        columns[seen] = np.column_stack([np.ones(len(seen)), np.log(last), np.log(first), np.log1p(gap), overdue])
        return columns

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.searchsorted(self.row, np.arange(self.rows + 1))
