"""Names and queries as 16 codes of 0..255, the challenge's form, with no model to download."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ubp_dagster.models.factorization import kmeans, nearest, right_singular_vectors, unit
from ubp_dagster.models.ragged import batches, sample
from ubp_dagster.models.sequences import BINS, CODES

WIDTH = 64
FEATURES = 2 * CODES * BINS
_BIN = r"(25[0-5]|2[0-4]\d|1?\d?\d)"
PRINTED_CODES = rf"^\[\s*({_BIN}\s+){{{CODES - 1}}}{_BIN}\s*\]$"


@dataclass(frozen=True)
class TextCoder:
    """Latent semantic analysis of character n-grams, then product quantization."""

    projection: np.ndarray  # (FEATURES, WIDTH), with the inverse document frequencies in it
    codebooks: np.ndarray  # (CODES, up to BINS, WIDTH / CODES)

    @classmethod
    def fit(cls, texts: pa.Array) -> "TextCoder":
        counts = _counts(texts)
        rarity = np.log((1 + len(texts)) / (1 + (counts > 0).sum(0))).astype(np.float32) + 1
        weighted = counts.multiply(rarity).tocsr()
        weighted = weighted.multiply(1 / np.maximum(np.sqrt(weighted.power(2).sum(1)), 1e-9)[:, None]).tocsr()
        projection = right_singular_vectors(weighted, WIDTH, 0)[0] * rarity[:, None]
        plain = np.flatnonzero(_printed(texts)[:, 0] < 0)
        parts = np.split(unit(counts[plain[sample(len(plain), 5000)]] @ projection), CODES, axis=1)
        books = [kmeans(part, BINS, 0) if len(part) else np.zeros((1, WIDTH // CODES)) for part in parts]
        size = max(map(len, books))
        return cls(projection, np.stack([np.resize(book, (size, WIDTH // CODES)) for book in books], dtype=np.float32))

    @classmethod
    def load(cls, state: Mapping[str, np.ndarray]) -> "TextCoder":
        return cls(state["projection"], state["codebooks"])

    def vectors(self, texts: pa.Array) -> np.ndarray:
        return unit(_counts(texts) @ self.projection)

    def codes(self, texts: pa.Array) -> np.ndarray:
        """(texts, 16). Printed codes are taken as they are; a null gives -1."""
        codes = _printed(texts)
        plain = np.flatnonzero((codes[:, 0] < 0) & texts.is_valid().to_numpy(zero_copy_only=False))
        for batch in batches(len(plain), 50_000):
            parts = np.split(self.vectors(texts.take(plain[batch])), CODES, axis=1)
            codes[plain[batch]] = np.stack([nearest(*pair) for pair in zip(parts, self.codebooks, strict=True)], axis=1)
        return codes


def one_hot(codes: np.ndarray, columns: int = CODES * BINS) -> sparse.csr_array:
    """A column per (position, code); an empty row where there is no text."""
    rows, positions = np.nonzero(codes >= 0)
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, positions * BINS + codes[rows, positions])), shape=(len(codes), columns))


def _printed(texts: pa.Array) -> np.ndarray:
    codes = np.full((len(texts), CODES), -1, np.int16)
    printed = pc.match_substring_regex(texts, PRINTED_CODES).fill_null(False)
    numbers = pc.ascii_split_whitespace(pc.ascii_trim(texts.filter(printed), "[] \t\r\n")).flatten()
    codes[printed.to_numpy(zero_copy_only=False)] = numbers.cast(pa.int16()).to_numpy().reshape(-1, CODES)
    return codes


def _counts(texts: pa.Array) -> sparse.csr_array:
    codes = _printed(texts)
    counts, plain = one_hot(codes, FEATURES), np.flatnonzero(codes[:, 0] < 0)
    if len(plain):
        from sklearn.feature_extraction.text import HashingVectorizer  # a second to import

        hasher = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 4), n_features=FEATURES, alternate_sign=False,
                                   norm=None, dtype=np.float32)  # fmt: skip
        grams = hasher.transform(texts.take(plain).fill_null("").to_pylist()).tocoo()
        counts = counts + sparse.csr_array((grams.data, (plain[grams.row], grams.col)), shape=counts.shape)
    return counts
