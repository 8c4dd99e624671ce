"""A history as documents for gensim: what Word2Vec and Doc2Vec share."""

from typing import Any

import numpy as np

from ubp_dagster.blocks.contract import Fitting, LeftOut
from ubp_dagster.blocks.sequences import sequences_of
from ubp_dagster.models.settings import WordSettings

TRAINING_EVENTS = 6_000_000
LONGEST_DOCUMENT = 10_000  # gensim reads no further


def corpus(fitting: Fitting) -> tuple[list[list[str]], dict[str, Any]]:
    """Each client's actions as words, and gensim's arguments."""
    settings, sequences = fitting.settings(WordSettings()), sequences_of(fitting.training_history(TRAINING_EVENTS))
    actions, index, counts = np.unique(sequences.actions(), return_inverse=True, return_counts=True)
    words = actions.astype(str).astype(object)[index]
    starts, lengths = sequences.chunks(LONGEST_DOCUMENT, most=1)
    if counts.max(initial=0) < settings.min_count:
        raise LeftOut(f"no action occurs {settings.min_count} times")
    arguments = {"vector_size": settings.width, "window": settings.window, "epochs": settings.epochs,
                 "min_count": settings.min_count, "negative": settings.negatives, "seed": fitting.runtime.seed,
                 "workers": 1}  # fmt: skip
    # One worker: with more, the order of updates defeats the seed.
    return [words[start : start + length].tolist() for start, length in zip(starts, lengths, strict=True)], arguments


def vocabulary(model: Any) -> tuple[np.ndarray, np.ndarray]:
    """The trained actions, ascending, and their rows in the model."""
    actions = np.array(model.wv.index_to_key).astype(np.int64)
    return np.sort(actions), np.argsort(actions)
