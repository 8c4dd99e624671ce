"""A simulated shop in the challenge's layout. Scores on it say nothing about real customers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ubp_dagster.models.ragged import ranges
from ubp_dagster.source import KINDS

START = np.datetime64("2024-01-01T00:00:00")
DEPARTMENTS, CATEGORIES, ITEMS_PER_CATEGORY = 12, 120, 12
ITEMS = CATEGORIES * ITEMS_PER_CATEGORY
FAVOURITES, BOTS, LANDING_PAGES = 5, 3, 20


@dataclass(frozen=True)
class Goods:
    category: np.ndarray
    price: np.ndarray
    appeal: np.ndarray
    launch: np.ndarray  # day; some arrive while the log runs
    category_codes: np.ndarray
    codes: np.ndarray

    @classmethod
    def draw(cls, random: np.random.Generator, days: int) -> "Goods":
        category = np.arange(ITEMS) // ITEMS_PER_CATEGORY
        dearness = random.normal(size=CATEGORIES)[category] + random.normal(size=ITEMS)

        def varied(codes: np.ndarray, share: float) -> np.ndarray:
            return np.where(random.random(codes.shape) < share, random.integers(256, size=codes.shape), codes)

        category_codes = varied(random.integers(256, size=(DEPARTMENTS, 16))[np.arange(CATEGORIES) % DEPARTMENTS], 0.4)
        launch = np.where(random.random(ITEMS) < 0.2, random.integers(days, size=ITEMS), -days)
        price = dearness.argsort().argsort() * 100 // ITEMS
        return cls(
            category, price, random.normal(size=ITEMS), launch, category_codes, varied(category_codes[category], 0.3)
        )


@dataclass(frozen=True)
class Customers:
    taste: np.ndarray  # (clients, categories) log preferences
    budget: np.ndarray
    sensitivity: np.ndarray
    eagerness: np.ndarray
    favourites: np.ndarray
    visiting: np.ndarray  # (clients, days) chance of a session

    @classmethod
    def draw(cls, random: np.random.Generator, clients: int, days: int) -> "Customers":
        departments = 1.6 * random.normal(size=(clients, DEPARTMENTS))[:, np.arange(CATEGORIES) % DEPARTMENTS]
        taste = departments + random.normal(size=(clients, CATEGORIES)) + 0.4 * random.normal(size=CATEGORIES)
        favourites = _choose(random, taste.repeat(FAVOURITES, 0)) * ITEMS_PER_CATEGORY + random.integers(
            4, size=clients * FAVOURITES
        )
        joins, day = random.integers(-2 * days, days - 7, (clients, 1)), np.arange(days)
        leaves = joins.clip(min=0) + random.exponential(2 * days, (clients, 1))
        fading = np.clip((leaves - day) / 21, 0.02, 1)  # customers drift away before they stop
        weekly = np.where(day % 7 >= 5, 1.3, 0.9)
        visiting = np.exp(random.normal(-2.6, 0.9, (clients, 1))) * (day >= joins) * fading * weekly
        return cls(taste, random.uniform(0, 99, clients), random.exponential(4, clients), random.beta(2, 4, clients),
                   favourites.reshape(clients, FAVOURITES), visiting.clip(max=0.9))  # fmt: skip


def simulate(folder: Path, clients: int = 2500, days: int = 112, seed: int = 0) -> Path:
    """Writes the shop to `folder`. Nine in ten of its clients are listed as relevant."""
    random = np.random.default_rng(seed)
    goods, customers = Goods.draw(random, days), Customers.draw(random, clients, days)
    events = _sessions(random, goods, customers)
    bot_visits = 2 * clients
    bots = (clients + random.integers(BOTS, size=bot_visits), random.integers(days * 86_400, size=bot_visits),
            random.integers(ITEMS, size=bot_visits))  # fmt: skip
    events["page_visit"] = tuple(np.concatenate(pair) for pair in zip(events["page_visit"], bots, strict=True))
    (folder / "input").mkdir(parents=True, exist_ok=True)
    for kind, column in zip(KINDS, ("sku", "sku", "sku", "url", "query"), strict=True):
        client, seconds, value = (part[events[kind][1] < days * 86_400] for part in events[kind])
        times = pa.array(START + seconds.astype("timedelta64[s]")).cast(pa.string())
        table = {"client_id": client, "timestamp": times, column: _printed(value) if column == "query" else value}
        pq.write_table(pa.table(table), folder / f"{kind}.parquet")
    properties = {
        "sku": np.arange(ITEMS),
        "category": goods.category,
        "price": goods.price,
        "name": _printed(goods.codes),
    }
    pq.write_table(pa.table(properties), folder / "product_properties.parquet")
    np.save(folder / "input" / "relevant_clients.npy", np.arange(clients // 10, clients + BOTS))
    (folder / "SIMULATED").write_text("This shop is simulated.\n")
    return folder


def _sessions(random: np.random.Generator, goods: Goods, customers: Customers) -> dict[str, tuple[np.ndarray, ...]]:
    """Kind -> client, seconds and value. A session lands, may search, and views items; some go down the funnel."""
    visitor, day = np.nonzero(random.random(customers.visiting.shape) < customers.visiting)
    begins = day * 86_400 + (random.normal(10 + visitor % 11, 1.5).clip(0, 23) * 3600).astype(int)
    errand, views = _choose(random, customers.taste[visitor]), random.zipf(1.9, len(visitor)).clip(max=40)
    session = np.repeat(np.arange(len(visitor)), views)
    client, seconds = visitor[session], begins[session] + 90 * ranges(np.ones_like(views), views)
    category = np.where(random.random(len(session)) < 0.6, errand[session], _choose(random, customers.taste[client]))
    shelf = category[:, None] * ITEMS_PER_CATEGORY + np.arange(ITEMS_PER_CATEGORY)
    age = day[session, None] - goods.launch[shelf]
    strain = customers.sensitivity[client, None] * np.abs(goods.price[shelf] - customers.budget[client, None]) / 100
    choice = _choose(random, np.where(age < 0, -30, goods.appeal[shelf] + 1.5 * np.exp(-np.abs(age) / 14) - strain))
    favourite = customers.favourites[client, random.integers(FAVOURITES, size=len(client))]
    repeats = (random.random(len(client)) < 0.2) & (goods.launch[favourite] <= day[session])
    item = np.where(repeats, favourite, category * ITEMS_PER_CATEGORY + choice)
    added = random.random(len(item)) < customers.eagerness[client] * np.where(repeats, 2, 1)
    removed = added & (random.random(len(item)) < 0.1 + 0.4 * (goods.price[item] > customers.budget[client] + 15))
    bought = added & ~removed & (random.random(len(visitor)) < 0.8)[session]
    # Some carts are paid for days later.
    paid = (
        begins + 90 * views + 120 + 86_400 * random.integers(1, 10, len(visitor)) * (random.random(len(visitor)) < 0.25)
    )
    searched = random.random(len(visitor)) < 0.3
    landing = ITEMS + random.zipf(1.5, len(visitor)) % LANDING_PAGES
    return {
        "product_buy": (client[bought], paid[session][bought], item[bought]),
        "add_to_cart": (client[added], seconds[added] + 20, item[added]),
        "remove_from_cart": (client[removed], seconds[removed] + 50, item[removed]),
        "page_visit": (np.append(client, visitor), np.append(seconds, begins), np.append(item, landing)),
        "search_query": (visitor[searched], begins[searched] + 30, goods.category_codes[errand[searched]]),
    }


def _choose(random: np.random.Generator, logits: np.ndarray) -> np.ndarray:
    return np.argmax(logits + random.gumbel(size=logits.shape), axis=1)


def _printed(codes: np.ndarray) -> pa.Array:
    return pa.array(["[" + " ".join(f"{code:3}" for code in row) + "]" for row in codes.tolist()], pa.string())
