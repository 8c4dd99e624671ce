"""One small network for every (client, target) pair: will the client buy it in the next horizon?

It learns from many rolling origins inside the history, so it sees far more outcomes than one horizon holds.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ubp_dagster.models.pairs import FAMILIES, Activity, Market, Snapshot
from ubp_dagster.models.ragged import batches
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.settings import PropensitySettings
from ubp_dagster.models.threads import infer
from ubp_dagster.models.training import epochs, train

FAMILY_SHARES = (0.1, 0.25, 0.5, 0.15)  # of the examples
LEVEL_RATE = 5  # so that the levels learn faster than the network
CONTEXT_PAIRS, SCORED_PAIRS = 1 << 21, 1 << 14


class Examples(NamedTuple):
    features: np.ndarray  # the client's, the target's, the context's, the pair's
    labels: np.ndarray
    offsets: np.ndarray  # what sampling added to the log odds
    seasons: np.ndarray  # the origin and the family, as one number


def examples_of(activity: Activity, origins: list[int], horizon: int, most: int, seed: int) -> Examples:
    parts = [
        _sample(activity, origin, horizon, most / len(origins), np.random.default_rng([seed, origin]))
        for origin in origins
    ]
    parts = [part._replace(seasons=part.seasons + index * len(FAMILIES)) for index, part in enumerate(parts)]
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _sample(activity: Activity, origin: int, horizon: int, budget: float, random: np.random.Generator) -> Examples:
    """Purchases, pairs that had met and pairs that hadn't are each drawn at their own rate, which the offset undoes."""
    snapshot, width = Snapshot(activity, origin), len(activity.targets.family)
    keys, known = activity.client.astype(np.int64) * width + activity.target, np.flatnonzero(snapshot.known)
    bought = activity.pair_days[0][0].between(origin - horizon, origin) & snapshot.known[activity.client]
    family, drawn, rates = activity.targets.family[activity.target], [], np.ones((len(FAMILIES), 3))
    for index, share in enumerate(FAMILY_SHARES):
        for stratum, chosen in enumerate((bought, snapshot.seen & ~bought)):
            members = keys[chosen & (family == index)]
            rates[index, stratum] = rate = min(1, budget * share / 3 / max(len(members), 1))
            drawn.append(members[random.random(len(members)) < rate])
        targets = np.flatnonzero(activity.targets.family == index)
        pairs = len(known) * len(targets)
        picks = random.choice(pairs, count := int(min(pairs, budget * share / 3)), replace=False)
        rates[index, 2] = max(count, 1) / max(pairs, 1)
        strangers = known[picks // max(len(targets), 1)] * width + targets[picks % max(len(targets), 1)]
        pair = np.searchsorted(keys, strangers).clip(max=len(keys) - 1)
        drawn.append(strangers[(keys[pair] != strangers) | ~(snapshot.seen | bought)[pair]])
    chosen_keys = np.sort(np.concatenate(drawn))
    client, target = np.divmod(chosen_keys, width)
    pair = np.searchsorted(keys, chosen_keys).clip(max=len(keys) - 1)
    met = keys[pair] == chosen_keys
    rate = rates[activity.targets.family[target]]
    offsets = np.log(rate[:, 0] / np.where(met & snapshot.seen[pair], rate[:, 1], rate[:, 2]))
    return Examples(
        features_of(snapshot, snapshot.market(), client, target),
        met & bought[pair],
        offsets.astype(np.float32),
        activity.targets.family[target],
    )


def features_of(snapshot: Snapshot, market: Market, client: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Of those pairs, whose clients ascend."""
    activity, width = snapshot.activity, len(market.usual)
    keys, wanted = activity.client.astype(np.int64) * width + activity.target, client * width + target
    own = np.zeros((len(client), snapshot.pairs.shape[1]), np.float16)
    pair = np.searchsorted(keys, wanted)
    met = np.append(keys, -1)[pair] == wanted
    own[met] = snapshot.pairs[pair[met]]
    parts = [snapshot.clients[client], market.features[target], _context(snapshot, market, client, target), own]
    return np.hstack(parts, dtype=np.float16)


def _context(snapshot: Snapshot, market: Market, client: np.ndarray, target: np.ndarray) -> np.ndarray:
    distinct, row = np.unique(client, return_inverse=True)
    parts = []
    for group in batches(len(distinct), CONTEXT_PAIRS // len(market.usual)):
        own = slice(*np.searchsorted(row, [group.start, group.stop]))
        parts.append(
            np.stack(
                [grid[row[own] - group.start, target[own]] for grid in snapshot.context(market, distinct[group])],
                axis=1,
            )
        )
    return np.concatenate(parts)


class PairNetwork(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, columns: int, hidden: int, origins: int) -> None:
        super().__init__()
        # How busy each origin's horizon was. Without them, the network would learn to recognize the origins.
        self.levels = nn.Parameter(torch.zeros(origins, len(FAMILIES)))
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("spread", torch.ones(columns))
        self.first = nn.Linear(columns, hidden)
        self.rest = nn.Sequential(nn.SiLU(), nn.Linear(hidden, hidden // 2), nn.SiLU(), nn.Linear(hidden // 2, 1))

    def logits(self, features: Tensor) -> Tensor:
        return self.rest(self.first((features - self.centre) / self.spread))[:, 0]

    def forward(self, batch: tuple[Tensor, ...]) -> dict[str, Tensor]:
        features, labels, offsets, seasons = batch
        return {
            "pairs": F.binary_cross_entropy_with_logits(
                self.logits(features) + offsets + LEVEL_RATE * self.levels.flatten()[seasons.long()], labels
            )
        }


def fit(examples: Examples, origins: int, settings: PropensitySettings, runtime: Runtime) -> PairNetwork:
    torch.manual_seed(runtime.seed)
    network = PairNetwork(examples.features.shape[1], settings.hidden, origins)
    some = examples.features[:: len(examples.features) // 100_000 + 1].astype(np.float32)
    network.centre, network.spread = torch.from_numpy(some.mean(0)), torch.from_numpy(some.std(0).clip(min=0.3))
    nn.init.constant_(network.get_parameter("rest.3.bias"), -float(examples.offsets.mean()) - 1)
    rows = epochs(len(examples.labels), settings.batch, runtime.seed)

    def batch(step: int, random: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
        yield tuple(torch.from_numpy(part[rows(step)]).float() for part in examples)

    train(network, batch, settings, runtime, mixed_precision=False)
    return network


@torch.inference_mode()
def logits(
    network: PairNetwork, snapshot: Snapshot, market: Market, shape: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> Iterator[np.ndarray]:
    """(clients, targets), in batches, each passed through `shape`.

    The first layer is a sum over the feature groups, so each is multiplied once.
    """
    activity, device, width = snapshot.activity, network.centre.device, len(market.usual)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    weights = (network.first.weight / network.spread).T
    widths = [snapshot.clients.shape[1], market.features.shape[1], 0, snapshot.pairs.shape[1]]
    widths[2] = len(weights) - sum(widths)
    of_client, of_target, of_context, of_pair = weights.split(widths)
    targets = tensor(market.features) @ of_target + network.first.bias - network.centre @ weights
    usual_levels = LEVEL_RATE * network.levels.mean(0)[tensor(activity.targets.family)]
    offsets = np.searchsorted(activity.client, np.arange(activity.clients + 1))

    def score(group: slice) -> np.ndarray:
        context, clients, parts = (
            tensor(np.stack(snapshot.context(market, group), axis=2)),
            tensor(snapshot.clients[group]) @ of_client,
            [],
        )
        for rows in batches(len(clients), SCORED_PAIRS // width + 1):  # small enough to stay in the cache
            pairs = slice(offsets[first := group.start + rows.start], offsets[group.start + rows.stop])
            hidden = (clients[rows, None] + targets).flatten(0, 1).addmm_(context[rows].flatten(0, 1), of_context)
            places = tensor((activity.client[pairs] - first).astype(np.int64) * width + activity.target[pairs])
            parts.append(
                network.rest(hidden.index_add_(0, places, tensor(snapshot.pairs[pairs]) @ of_pair)).view(-1, width)
            )
        return shape((torch.cat(parts) + usual_levels).cpu().numpy())

    return infer(score, batches(activity.clients, CONTEXT_PAIRS // width), device.type)


def attributions(network: PairNetwork, typical: np.ndarray, features: np.ndarray, steps: int = 64) -> np.ndarray:
    """Integrated gradients: each feature's share of the change in the logit from `typical`."""
    shares = (np.arange(steps, dtype=np.float32)[:, None] + 0.5) / steps
    path = torch.tensor(typical + shares * (features - typical), device=network.centre.device, requires_grad=True)
    (gradients,) = torch.autograd.grad(network.logits(path).sum(), path)
    return gradients.mean(0).cpu().numpy() * (features - typical)
