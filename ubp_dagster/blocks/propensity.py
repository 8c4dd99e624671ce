"""What the client is likely to buy next, from one network for all (client, target) pairs."""

from collections.abc import Callable, Iterator
from dataclasses import asdict

import numpy as np

from ubp_dagster.blocks.contract import Embed, Embedded, Fitting, LeftOut
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.pages import link_pages
from ubp_dagster.blocks.pairs import activity_of, choose_targets, target_arrays
from ubp_dagster.models import propensity
from ubp_dagster.models.pairs import FAMILIES, Activity, Market, Snapshot
from ubp_dagster.models.ragged import sample
from ubp_dagster.models.settings import PropensitySettings
from ubp_dagster.models.shaping import Shaper, Standouts
from ubp_dagster.models.training import restore, weights
from ubp_dagster.state import State

SHAPED_CLIENTS = 20_000
PRICE_WEIGHT = 0.6  # neighbouring buckets say much the same


def fit(fitting: Fitting) -> State:
    history, seed = fitting.history.sample(8_000_000), fitting.runtime.seed
    settings = fitting.settings(PropensitySettings())
    state = choose_targets(history, settings.items, settings.categories) | link_pages(history)
    activity = activity_of(history, state, target_arrays(state["targets"]))
    origins, horizon = _rolling_origins(activity, fitting.horizon, settings.origins)
    examples = propensity.examples_of(activity, origins, horizon, settings.examples, seed)
    if not examples.labels.any():
        raise LeftOut("no client bought anything after their first day")
    settings = fitting.settings(PropensitySettings(), int(examples.labels.sum()))
    network = propensity.fit(examples, len(origins), settings, fitting.runtime)
    state |= {
        "settings": asdict(settings),
        "shape": [examples.features.shape[1], settings.hidden, len(origins)],
        "weights": weights(network),
        "market": Snapshot(activity, 0).market()._asdict(),
    }
    some = history.among(sample(history.clients, SHAPED_CLIENTS))
    logits = np.concatenate(list(Scorer(state, fitting.runtime.device).logits(some)))
    shaper = Shaper.fit(logits, _families(state), settings.components)
    return state | {"families": {str(at): vars(it) for at, it in enumerate(shaper.families)}, "scale": shaper.scale}


def embedder(state: State, device: str) -> Embed:
    scorer = Scorer(state, device)
    shaper = Shaper([Standouts(**family) for family in state["families"].values()], state["scale"])
    return lambda history: Embedded(np.concatenate(list(scorer.logits(history, shaper))))


class Scorer:
    """The network's own output."""

    def __init__(self, state: State, device: str = "cpu") -> None:
        self.state, self.targets, self.market = state, target_arrays(state["targets"]), Market(**state["market"])
        self.network = propensity.PairNetwork(*state["shape"])
        restore(self.network, state["weights"], device)

    def snapshot(self, history: History) -> Snapshot:
        return Snapshot(activity_of(history, self.state, self.targets), 0)

    def logits(self, history: History, shape: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Iterator[np.ndarray]:
        """(clients, targets), in batches."""
        return propensity.logits(self.network, self.snapshot(history), self.market, shape)


def _rolling_origins(activity: Activity, horizon: int, most: int) -> tuple[list[int], int]:
    """Ages at which to stand, and how far to look ahead from there: less than asked, in a very short history."""
    purchases = activity.days[0][0].age
    if not len(purchases):
        raise LeftOut("the clients have no recent purchases")
    newest = int(purchases.min())
    span = int(np.quantile(np.concatenate([days.age for days, _, _ in activity.days]), 0.999)) + 1 - newest
    if span < 3:
        raise LeftOut("the history is shorter than three days")
    horizon = min(horizon, span // 2)
    stride = min(max((span - 2 * horizon) // most, 2), max(horizon, 2))
    return [newest + age for age in range(horizon, span - horizon // 2, stride)[:most]], horizon


def _families(state: State) -> list[tuple[np.ndarray, float]]:
    family = np.array(FAMILIES)[target_arrays(state["targets"]).family]
    listed = state["targets"]["listed"].to_numpy()
    return [
        (np.flatnonzero(listed & (family == "category")), 1.0),
        (np.flatnonzero(listed & (family == "sku")), 1.0),
        (np.flatnonzero(family == "price"), PRICE_WEIGHT),
        (np.flatnonzero(~listed & (family != "price")), 1.0),
    ]
