"""Splits one client's prediction into what each block and each named feature adds to it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ubp_dagster.blocks.fitted import Fitted
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.propensity import Scorer
from ubp_dagster.models import propensity, ridge
from ubp_dagster.models.heads import Head
from ubp_dagster.models.pairs import PURCHASE_COLUMNS
from ubp_dagster.models.timelines import DECAYS

NOUNS = {"product_buy": "purchase", "add_to_cart": "cart addition", "remove_from_cart": "cart removal",
         "page_visit": "visit", "search_query": "search", "refund": "refund"}  # fmt: skip
# A pair feature's words, and how its value gets back to its own unit, if it has one.
Name = tuple[str, Callable[[float], float] | None]


class Effect(NamedTuple):
    block: str
    feature: str | None  # None for the block's total
    value: float | None
    effect: float


def of_profile(fitted: Fitted, head: Head, history: History) -> Iterator[Effect]:
    """Against the mean profile that the head learned from."""
    blocks = fitted.blocks(history)
    effects = (fitted.fuse(blocks)[0] - head.centre) * head.of_profile
    places = ridge.groups_of([scaler.width for scaler in fitted.scalers.values()])
    for (name, scaler), own in zip(fitted.scalers.items(), places, strict=True):
        yield Effect(name, None, None, float(effects[own].sum()))
        if columns := blocks[name].columns:
            values, weights = blocks[name].values, head.of_profile[own]
            scaled, typical = scaler.scaled(values), scaler.scaled(np.full_like(values, np.nan))
            offsets = ((scaled - typical) * scaler.row_weights(scaled))[0]
            parts = offsets * (weights if scaler.axes is None else scaler.axes @ weights)
            for words, value, part in zip(columns.values(), values[0], parts, strict=True):
                yield Effect(name, words, None if np.isnan(value) else float(value), float(part))


def of_pair_model(
    scorer: Scorer, history: History, target: int, slope: float, of_purchases: np.ndarray | None = None
) -> Iterator[Effect]:
    """Against the mean example that the network learned from. `of_purchases` are a head's own weights on them."""
    snapshot = scorer.snapshot(history)
    features = propensity.features_of(snapshot, scorer.market, np.array([0]), np.array([target]))[0].astype(np.float32)
    typical, first = scorer.network.centre.cpu().numpy().copy(), snapshot.clients.shape[1]
    of_target = slice(first, first + scorer.market.features.shape[1])
    typical[of_target] = features[of_target]  # the question is why this client, not why this target
    effects = slope * propensity.attributions(scorer.network, typical, features)
    if of_purchases is not None:
        effects[:PURCHASE_COLUMNS] += of_purchases * (features - typical)[:PURCHASE_COLUMNS]
    yield Effect("propensity", None, None, float(effects.sum()))
    names = _pair_names(
        scorer.state["kinds"], scorer.state["pair_kinds"], of_target.stop - first, " of it" * bool(target)
    )
    for (words, restore), value, effect in zip(names, features, effects, strict=True):
        yield Effect("propensity", words, float(restore(value)) if restore and value else None, float(effect))


def _pair_names(kinds: list[str], pair_kinds: list[str], of_target: int, it: str) -> list[Name]:
    """In the order of `Snapshot`'s columns. Columns that differ only in their decay share a name."""

    def days(noun: str) -> list[Name]:
        return [(f"Days with a {noun}, recent ones counting more", np.expm1)] * len(DECAYS)

    def rhythm(noun: str) -> list[Name]:
        return [
            (f"Has made a {noun}", float),
            (f"Days since the last {noun}", np.exp),
            (f"Days since the first {noun}", np.exp),
            (f"Usual days from one {noun} to the next", np.expm1),
            (f"Time since the last {noun}, in usual gaps", np.exp),
        ]

    def events(noun: str, count: int) -> list[Name]:
        return [(f"Lines of {noun}, recent ones counting more", np.expm1)] * count

    names: list[Name] = []
    for noun in (NOUNS[kind] for kind in kinds):
        names += days(noun) + rhythm(noun) + events(noun, len(DECAYS))
        names += [(f"Money per {noun}, summed with recent ones counting more", np.expm1)] * 2
    names += [(f"Breadth of interest in {family}", None) for family in ("categories", "items", "prices")] * 2
    names += [("The target's popularity", None)] * of_target
    names += [("Interest in what its buyers also buy", None)] * 2
    names += [("Interest in its category", None)] * 2 + [("Interest in its price range", None)]
    buy, *others = (NOUNS[kind] + it for kind in pair_kinds)
    names += days(buy) + rhythm(buy) + events(buy, 1) + [(f"Share of shopping days with a {buy}", np.square)] * 3
    return names + [name for noun in others for name in days(noun) + rhythm(noun)[:2]]
