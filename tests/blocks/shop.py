"""Generated event logs, and every block fitted on one without the pipeline."""

import random
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import cached_property

import duckdb
import pyarrow as pa

from ubp_dagster.blocks import running
from ubp_dagster.blocks.catalog_fitting import fit_catalog
from ubp_dagster.blocks.contract import Fitting
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.past import Past
from ubp_dagster.blocks.registry import BLOCKS
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.source import KINDS, REFUND

BUY, ADD, REMOVE, VISIT, SEARCH = KINDS
CUTOFF, HORIZON = date(2024, 6, 1), 14
MIDNIGHT = datetime.combine(CUTOFF, time())
EDGES = (1, 7, 14, 28, 30, 56, 60, 140)  # days: where some block's window ends
WORDS = ("red", "blue", "wool", "glass", "mug", "lamp", "scarf", "kettle", "garden", "paper", "clock", "basket")
TEXT = pa.string()
EVENTS = pa.schema(
    {"client": pa.int64(), "ts": pa.timestamp("us"), "kind": TEXT, "order_id": TEXT, "item": TEXT, "category": TEXT,
     "name": TEXT, "price": pa.float64(), "quantity": pa.float64(), "url": TEXT, "query": TEXT}
)  # fmt: skip
ITEMS = pa.schema({"item": TEXT, "category": TEXT, "price": pa.float64(), "name": TEXT})


def event(client, ts, kind, **values):
    return dict.fromkeys(EVENTS.names) | {"client": client, "ts": ts, "kind": kind, "quantity": 1.0} | values


def goods(seed, prefix=""):
    """Some have no price, no name or no category."""
    draw = random.Random(seed)
    return [
        {
            "item": f"{prefix}item{number}",
            "category": f"{prefix}category{number % 13}" if number % 17 else None,
            "name": prefix + " ".join(draw.sample(WORDS, 3)) if number % 11 != 5 else None,
            "price": round(draw.lognormvariate(2, 1), 2) if number % 19 != 3 else None,
        }
        for number in range(130)
    ]


def generate(seed=0, clients=40, prefix="", end=MIDNIGHT):
    """Sessions before `end`, half of them on a window's edge or a microsecond off it, with ties and repeated rows."""
    draw, items, events = random.Random(seed), goods(seed, prefix), []
    for client in range(clients):
        kinds = draw.choice([[BUY], [VISIT], [ADD, SEARCH], *[[BUY, BUY, ADD, ADD, REMOVE, VISIT, SEARCH, REFUND]] * 7])
        liked = draw.sample(items, 12) + items[:4]
        for session in range(draw.choice([1, 4, 9, 16])):
            on_edge = timedelta(draw.choice(EDGES), microseconds=draw.choice([-1, 0, 1]))
            ts = end - draw.choice([on_edge, timedelta(seconds=draw.randrange(3600, 160 * 86_400))])
            order = draw.choice([None, f"{client}-{session}"])
            for kind in draw.choices(kinds, k=draw.randint(1, 8)):
                if kind == VISIT:
                    values = {"url": f"{prefix}/page{int(70 * draw.random() ** 2)}"}
                    values |= draw.choice([{}, {}, draw.choice(liked)])
                elif kind == SEARCH:
                    values = {"query": prefix + " ".join(draw.sample(WORDS, draw.randint(1, 2)))}
                else:
                    values = draw.choice(liked) | {"quantity": float(draw.randint(1, 3)), "order_id": order}
                events += [event(client, ts, kind, **values)] * draw.choice([1, 1, 1, 1, 2])
                ts += timedelta(seconds=draw.choice([0, 0, 40]))
    return events


def past_of(events, cutoff=CUTOFF, listed=None, given_items=()):
    db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    db.from_arrow(pa.Table.from_pylist(events, EVENTS)).create("events")
    db.from_arrow(pa.Table.from_pylist(list(given_items), ITEMS)).create("given_items")
    return Past.cut(db, cutoff, listed, KINDS)


@dataclass
class Shop:
    """Fits a block after what the registry says that it needs, and remembers each result."""

    events: list
    cutoff: date = CUTOFF
    seed: int = 0
    listed: object = None
    overrides: dict = field(default_factory=dict)
    states: dict = field(default_factory=dict)
    embedded: dict = field(default_factory=dict)

    @cached_property
    def history(self):
        past = past_of(self.events, self.cutoff, self.listed)
        return History.of(past, fit_catalog(past, prices_are_buckets=False))

    @cached_property
    def early(self):
        return Shop(self.events, self.cutoff - timedelta(HORIZON), self.seed, self.listed, self.overrides)

    def fitting(self, name):
        block = BLOCKS[name]
        return Fitting(
            self.history,
            Runtime(name, self.seed, quiet=True),
            "tiny",
            HORIZON,
            self.overrides.get(name, {}),
            self.early.history if any(other.startswith("early_") for other in block.uses) else None,
            {other: self.state(other) for other in block.uses},
            {other: self.rows(other).values for other in block.reads},
        )

    def state(self, name):
        if name.startswith("early_"):
            return self.early.state(name.removeprefix("early_"))
        if name not in self.states:
            self.states[name] = running.fit(name, self.fitting(name))
        return self.states[name]

    def rows(self, name):
        if name.startswith("early_"):
            return self.early.rows(name.removeprefix("early_"))
        if name not in self.embedded:
            self.embedded[name] = self.embed(name, self.history)
        return self.embedded[name]

    def embed(self, name, history):
        return running.embedder(name.removeprefix("early_"), self.state(name))(history)

    def reading(self, events, **options):
        """Other events, as a saved model would see them."""
        past = past_of(events, self.cutoff, **options)
        return History.of(past, self.history.catalog.extended(past.db))
