"""Index arithmetic on rows of unequal length."""

import numpy as np
from scipy import sparse


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """arange(start, start + length) for each pair, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def owners(offsets: np.ndarray) -> np.ndarray:
    """The row that each element belongs to."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def batches(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def sample(count: int, most: int, seed: int = 0) -> np.ndarray:
    """At most `most` of `count` rows, in order."""
    return (
        np.arange(count) if count <= most else np.sort(np.random.default_rng(seed).choice(count, most, replace=False))
    )


def tally(rows: np.ndarray, keys: np.ndarray, count: int, vocabulary: np.ndarray) -> sparse.csr_array:
    """(count, vocabulary): how often each row has each key. `vocabulary` ascends; other keys are dropped."""
    column = np.searchsorted(vocabulary, keys).clip(max=len(vocabulary) - 1)
    known = vocabulary[column] == keys
    return sparse.csr_array(
        (np.ones(known.sum(), np.float32), (rows[known], column[known])), shape=(count, len(vocabulary))
    )
