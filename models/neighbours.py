"""Nearest profiles by cosine: exact for a shop, through a faiss index for many."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ubp_dagster.models.factorization import unit
from ubp_dagster.models.ragged import batches, sample

EXACT_VALUES = 1 << 25  # a scan of this many takes about 10 ms
RECALL = 0.98


def directions(embeddings: np.ndarray) -> np.ndarray:
    return unit(embeddings.astype(np.float32))


class ExactIndex:
    def __init__(self, embeddings: np.ndarray) -> None:
        self.vectors = directions(embeddings)

    def search(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Cosines and rows, best first."""
        cosines, rows, count = [], [], min(count, len(self.vectors))
        for batch in batches(len(queries), 1 + EXACT_VALUES // len(self.vectors)):
            scores = queries[batch] @ self.vectors.T
            top = np.sort(np.argpartition(-scores, count - 1, axis=1)[:, :count], axis=1)
            top = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1), axis=1, kind="stable"), 1)
            cosines.append(np.take_along_axis(scores, top, 1))
            rows.append(top)
        return np.concatenate(cosines), np.concatenate(rows)


class ListIndex:
    """An inverted file. It looks at as many of its lists as these profiles need for the recall."""

    def __init__(self, index: Any) -> None:
        self.index = index

    @classmethod
    def build(cls, embeddings: np.ndarray) -> "ListIndex":
        import faiss

        clients, width = embeddings.shape
        lists = round(math.sqrt(clients))
        index: Any = faiss.index_factory(width, f"IVF{lists},SQfp16", faiss.METRIC_INNER_PRODUCT)
        index.cp.niter, index.cp.min_points_per_centroid = 8, 1
        index.train(directions(embeddings[sample(clients, 48 * lists)]))
        queries, best = directions(embeddings[sample(clients, 200, seed=1)]), []
        for rows in batches(clients, 50_000):
            exact = ExactIndex(embeddings[rows])
            index.add(exact.vectors)
            best.append(exact.search(queries, 11)[0])
        # By cosine and not by row: many clients may share one profile.
        tenth = np.sort(np.hstack(best), axis=1)[:, [-11]] - 2e-4
        while index.nprobe < lists and np.mean(index.search(queries, 11)[0][:, 1:] >= tenth) < RECALL:
            index.nprobe = min(lists, math.ceil(1.4 * index.nprobe))
        return cls(index)

    @classmethod
    def load(cls, path: Path) -> "ListIndex":
        import faiss

        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP))

    def save(self, path: Path) -> None:
        import faiss

        faiss.write_index(self.index, str(path))

    def search(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        import faiss

        # A large audience spans more lists than ten neighbours do.
        lists = min(self.index.nlist, self.index.nprobe + 8 * count * self.index.nlist // self.index.ntotal)
        wider = faiss.SearchParametersIVF()
        wider.nprobe = lists
        cosines, rows = self.index.search(queries, min(count, self.index.ntotal), params=wider)
        return cosines, rows


def needs_lists(embeddings: np.ndarray) -> bool:
    return embeddings.size > EXACT_VALUES
