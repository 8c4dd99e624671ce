"""Finds the named features that set a group of clients apart."""

import numpy as np
from scipy.stats import rankdata

SAME_STORY = 0.8  # features whose ranks correlate more than this say one thing twice


def distinguishing(values: np.ndarray, group: np.ndarray, most: int) -> dict[int, list[tuple[int, float, float]]]:
    """Per group: (column, the group's median, everyone's), by how far the group's mean rank lies from the middle."""
    known = ~np.isnan(values)
    ranks = np.nan_to_num((rankdata(values, axis=0, nan_policy="omit") - 0.5) / known.sum(0).clip(min=1) - 0.5)
    directions = ranks / np.linalg.norm(ranks, axis=0).clip(min=1e-9)
    alike, found = np.abs(directions.T @ directions) > SAME_STORY, {}
    for number in np.unique(group):
        members = group == number
        traits: list[tuple[int, float, float]] = []
        for column in np.argsort(-np.abs(ranks[members].mean(0)), kind="stable"):
            if (
                len(traits) < most
                and known[members, column].mean() > 0.5
                and not any(alike[column, other] for other, _, _ in traits)
            ):
                own, overall = np.nanmedian(values[members, column]), np.nanmedian(values[:, column])
                traits += [(int(column), float(own), float(overall))] * bool(own != overall)
        found[int(number)] = traits
    return found
