"""What a data scientist might build in an afternoon in place of `ubp`. Each returns one row per client."""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import scale

from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.pairs import activity_of, choose_targets, target_arrays
from ubp_dagster.models import propensity
from ubp_dagster.models.als import one_blas_thread
from ubp_dagster.models.pairs import Activity, Snapshot


def counts(history: History, rfm: np.ndarray) -> np.ndarray:
    """RFM, and two decayed counts for each listed category and item and each price bucket."""
    return np.hstack([rfm, *(taste.toarray() for taste in Snapshot(_activity(history), 0).tastes)])


@one_blas_thread
def als(history: History, rfm: np.ndarray) -> np.ndarray:
    """RFM, and 64 factors from `implicit` with its default settings."""
    things = history.select("pairs/interests.sql", most=1_000_000, pages=False)
    things = things.append_column("position", [np.arange(len(things))])
    met = history.select("pairs/interests.sql", {"vocabulary": things}, most=0, pages=False).to_pandas()
    model = AlternatingLeastSquares(64, random_state=0)
    model.fit(sparse.csr_matrix((met.events, (met.client, met.position)), (history.clients, len(things))), False)
    return np.hstack([rfm, scale(model.user_factors)])


def boosted(history: History, rfm: np.ndarray) -> np.ndarray:
    """RFM, and the logits of boosted trees that learn from eight past cutoffs, on the features of `propensity`."""
    activity = _activity(history)
    origins = [age for age in range(14, 126, 14) if age < activity.days[0][0].age.max() - 14]
    examples = propensity.examples_of(activity, origins, 14, 500_000, seed=0)
    trees = HistGradientBoostingClassifier(min_samples_leaf=100, l2_regularization=10, random_state=0)
    trees.fit(examples.features, examples.labels, np.where(examples.labels, 1, np.exp(examples.offsets)))
    snapshot, targets = Snapshot(activity, 0), len(activity.targets.family)
    pairs = propensity.features_of(
        snapshot, snapshot.market(), *np.divmod(np.arange(history.clients * targets), targets)
    )
    return np.hstack([rfm, scale(trees.decision_function(pairs).reshape(history.clients, targets))])


def _activity(history: History) -> Activity:
    state = choose_targets(history, items=0, categories=0)
    return activity_of(history, state, target_arrays(state["targets"]))
