"""Seeded low-rank factorization and clustering."""

import warnings

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits


def right_singular_vectors(matrix: sparse.sparray | np.ndarray, width: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """(columns, width) vectors and their singular values, padded with zeros where the rank is lower."""
    from sklearn.utils.extmath import randomized_svd  # a second to import, and only fitting needs it

    vectors, values = np.zeros((matrix.shape[1], width), np.float32), np.zeros(width, np.float32)
    if rank := min(width, *matrix.shape):
        _, found, right = randomized_svd(matrix, rank, n_iter=4, random_state=seed)
        real = found > 1e-5 * found[0]
        vectors[:, :rank], values[:rank] = right.T * real, found * real
    return vectors, values


def kmeans(points: np.ndarray, clusters: int, seed: int, starts: int = 1) -> np.ndarray:
    """Centres: at most `clusters`, fewer where there are fewer distinct points."""
    distinct = np.unique(points, axis=0)
    if len(distinct) <= clusters:
        return distinct
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # Threads add their partial sums in the order that they finish.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        init = "k-means++" if starts > 1 else "random"
        return KMeans(clusters, init=init, n_init=starts, max_iter=30, random_state=seed).fit(points).cluster_centers_


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    # Doubles, so that rounding in a product of another shape can't move a point to another centre.
    centres = centres.astype(np.float64)
    return np.argmax(points @ centres.T - 0.5 * np.square(centres).sum(1), axis=1)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)


def principal_axes(centred: np.ndarray, width: int) -> np.ndarray:
    """(columns, width), the widest first."""
    axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, ::-1][:, :width]
    return np.ascontiguousarray(axes, np.float32)
