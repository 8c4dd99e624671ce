"""TwHIN on the client-item graph (section 2.2 of the paper)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.data import HeteroData
from torch_geometric.nn import SimpleConv
from torch_geometric.utils import coalesce

from ubp_dagster.models.encoder import Content, table
from ubp_dagster.models.fold_in import fold_in
from ubp_dagster.models.packing import product_tensors
from ubp_dagster.models.ragged import batches
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.sequences import Products, Sequences
from ubp_dagster.models.settings import TwhinSettings
from ubp_dagster.models.training import epochs, train

STORED_NEGATIVES = 2048
RELATIONS = {"buys": 0, "carts": 1}  # the events' kinds


def graph_of(sequences: Sequences, settings: TwhinSettings) -> HeteroData:
    """One edge per client, relation and product, however often the event repeats."""
    graph = HeteroData()
    graph["client"].num_nodes, graph["item"].num_nodes = sequences.clients, len(sequences.products.sku)
    for (relation, kind), wanted in zip(RELATIONS.items(), (settings.purchase_edges, settings.cart_edges), strict=True):
        chosen = (sequences.kind == kind) & (sequences.product >= 0) & wanted
        pairs = np.stack([sequences.client[chosen], sequences.product[chosen]], dtype=np.int64)
        graph["client", relation, "item"].edge_index = coalesce(torch.from_numpy(pairs))
    return graph


def _edges(graph: HeteroData) -> np.ndarray:
    """(3, edges): client, item, relation."""
    parts = [graph["client", relation, "item"].edge_index for relation in RELATIONS]
    return torch.cat([F.pad(part, (0, 0, 0, 1), value=index) for index, part in enumerate(parts)], dim=1).numpy()


class ItemTable(nn.Module):
    """Table 4's plain item encoder: a row per popular item, and one shared by the rest."""

    def __init__(self, rows: int, width: int) -> None:
        super().__init__()
        self.table = table(rows + 1, width)

    def products(self, sku: Tensor, category: Tensor, price: Tensor, codes: Tensor, rank: Tensor) -> Tensor:
        return self.table((rank + 1) * (rank + 1 < self.table.num_embeddings))


class Targets(nn.Module):
    """Everything but the clients' rows: what is kept after training."""

    def __init__(self, items: Content | ItemTable, width: int) -> None:
        super().__init__()
        self.items, self.relations = items, table(len(RELATIONS), width)
        # A bare cosine would keep probabilities between 0.27 and 0.73.
        self.log_scale, self.bias = nn.Parameter(torch.tensor(1.8)), nn.Parameter(torch.tensor(0.0))

    def forward(self, products: tuple[Tensor, ...], relation: Tensor) -> Tensor:
        return self.items.products(*products) + self.relations(relation)

    @torch.inference_mode()
    def vectors(self, products: Products, item: np.ndarray, relation: np.ndarray) -> np.ndarray:
        device, parts = self.bias.device, [np.empty((0, self.relations.embedding_dim), np.float32)]
        for rows in batches(len(item), 16_384):
            tensors = tuple(column.to(device) for column in product_tensors(products, item[rows]))
            parts.append(F.normalize(self(tensors, torch.from_numpy(relation[rows]).to(device)), dim=1).cpu().numpy())
        return np.concatenate(parts)


class Batch(NamedTuple):
    client: Tensor
    products: tuple[Tensor, ...]
    relation: Tensor


class Twhin(nn.Module):
    def __init__(self, clients: int, targets: Targets, dropout: float) -> None:
        super().__init__()
        self.clients, self.targets = table(clients, targets.relations.embedding_dim), targets
        self.dropout = nn.Dropout(dropout)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        clients = F.normalize(self.dropout(self.clients(batch.client)), dim=1) * self.targets.log_scale.exp()
        targets = F.normalize(self.dropout(self.targets(batch.products, batch.relation)), dim=1)
        logits = torch.addmm(self.targets.bias, clients, targets.T)  # (edges, edges); the real ones on the diagonal
        # -log(1 - p) = softplus(logit) for every pair, and -log p = softplus(logit) - logit for the real ones.
        return {"link": (F.softplus(logits).sum() - logits.diagonal().sum()) / len(logits)}


def fit(
    graph: HeteroData, products: Products, targets: Targets, settings: TwhinSettings, runtime: Runtime
) -> np.ndarray:
    """Trains `targets`, and returns the negatives that clients are later folded in against."""
    client, item, relation = _edges(graph)
    linked, client = np.unique(client, return_inverse=True)
    model = Twhin(len(linked), targets, settings.dropout)
    with torch.no_grad():
        targets.bias.fill_(-np.log(min(settings.batch, len(client))) - 1)  # near the share of real pairs in a batch
        # A row is updated only when its client is in the batch, so it starts among the client's items, not at random.
        items = torch.from_numpy(
            targets.vectors(products, np.arange(len(products.sku)), np.zeros(len(products.sku), int))
        )
        to_clients = torch.from_numpy(np.stack([item, client]))
        start = SimpleConv("mean")(
            (items - items[item[:: len(item) // 4096 + 1]].mean(0), None), to_clients, size=(len(items), len(linked))
        )
        model.clients.weight += 0.5 * F.normalize(start, dim=1)
    rows = epochs(len(client), settings.batch, runtime.seed)

    def batch(step: int, random: np.random.Generator) -> Iterator[Batch]:
        edges = rows(step)
        yield Batch(
            torch.from_numpy(client[edges]), product_tensors(products, item[edges]), torch.from_numpy(relation[edges])
        )

    train(model, batch, settings, runtime)
    drawn = np.random.default_rng(runtime.seed).integers(len(client), size=STORED_NEGATIVES)
    return targets.vectors(products, item[drawn], relation[drawn])


def embed(graph: HeteroData, products: Products, targets: Targets, negatives: np.ndarray, batch: int) -> np.ndarray:
    client, item, relation = _edges(graph)
    distinct, target = np.unique(item * len(RELATIONS) + relation, return_inverse=True)
    links = sparse.csr_array((np.ones(len(client)), (client, target)), shape=(graph["client"].num_nodes, len(distinct)))
    scale, bias = targets.log_scale.exp().item(), targets.bias.item()
    vectors = targets.vectors(products, *np.divmod(distinct, len(RELATIONS)))
    return fold_in(links, vectors, negatives, per_positive=batch - 1, bias=bias, radius=scale, on_sphere=True) / scale
