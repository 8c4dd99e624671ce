"""Implicit-feedback matrix factorization, by alternating least squares."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import ThreadpoolController

# The library runs a thread per row, and BLAS's own threads would fight with them.
one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


@dataclass(frozen=True)
class Als:
    items: np.ndarray  # (columns, width)
    penalty: float
    confidence: float  # per unit of interest

    @classmethod
    @one_blas_thread
    def fit(
        cls, interests: sparse.csr_array, width: int, penalty: float, confidence: float, iterations: int, seed: int
    ) -> "Als":
        model = AlternatingLeastSquares(width, penalty, iterations=iterations, random_state=seed)
        model.fit(_confidences(interests, confidence), show_progress=False)
        return cls(model.item_factors, penalty, confidence)

    @one_blas_thread
    def fold_in(self, interests: sparse.csr_array) -> np.ndarray:
        """Each row is solved exactly against the frozen items, so it depends on no other row."""
        model = AlternatingLeastSquares(self.items.shape[1], self.penalty)
        model.item_factors = self.items
        return model.recalculate_user(np.arange(interests.shape[0]), _confidences(interests, self.confidence))


def _confidences(interests: sparse.csr_array, confidence: float) -> Any:
    matrix = sparse.csr_matrix(interests, dtype=np.float32)
    matrix.data = 1 + confidence * matrix.data
    return matrix
