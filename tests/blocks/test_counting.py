"""The second paper's counting blocks and the organizers' baseline, worked out one client at a time."""

from datetime import datetime
from statistics import pvariance

import numpy as np
import pyarrow as pa

from tests.blocks.plain import assert_equal, commonest, distinct, known, last, mean, of, ratio
from tests.blocks.shop import ADD, BUY, CUTOFF, REMOVE, SEARCH, VISIT, Shop
from ubp_dagster.source import KINDS, REFUND


def count(events, column, value):
    return known(events, column).count(value)


def money(events):
    return sum(known(events, "amount"))


def test_cart_propensity_counts_additions_of_each_target(shop_and_log):
    shop, log = shop_and_log
    targets = {"category": ("category", log.targets("category")), "sku": ("item", log.targets("item"))}
    expected = [
        {
            f"cart_{name}_{place}": count(of(events, ADD), column, value)
            for name, (column, values) in targets.items()
            for place, value in enumerate(values)
        }
        for events in log.clients
    ]
    assert_equal(shop.rows("cart_propensity"), expected)


def test_daily_activity_counts_each_of_the_last_140_days(shop_and_log):
    shop, log = shop_and_log
    expected = []
    for events in log.clients:
        days = [(event.kind, (CUTOFF - event.day).days) for event in events]
        kinds = (ADD, VISIT, BUY, SEARCH)
        expected.append({f"{kind}_day_{day}": days.count((kind, day)) for kind in kinds for day in range(1, 141)})
    assert_equal(shop.rows("daily_activity"), expected)


def test_top_pages_go_by_visitors_and_top_queries_by_searches(shop_and_log):
    shop, log = shop_and_log
    tops = {
        "url": commonest([url for events in log.clients for url in set(known(events, "url"))], 50),
        "query": commonest(known(log.events, "query"), 50),
    }
    expected = [
        {
            f"top_{column}_{place}": count(events, column, value)
            for column, top in tops.items()
            for place, (value, _) in enumerate(top)
        }
        for events in log.clients
    ]
    assert len(expected[0]) == 100
    assert_equal(shop.rows("top_urls_queries"), expected)


def rules_per_id(events, column):
    ids = set(known(of(events, BUY, ADD, REMOVE, REFUND), column))
    groups = [[event for event in events if getattr(event, column) == value] for value in ids]
    days = [distinct(of(group, BUY), "day") for group in groups]
    added = [(known(of(group, ADD), "ts"), group) for group in groups if of(group, ADD)]
    bought = sum(number > 0 for number in days)
    return {
        f"{column}_bought": bought,
        f"{column}_repurchase_rate": ratio(sum(number > 1 for number in days), bought),
        f"{column}_most_repeats": max(days, default=0),
        f"{column}_added": len(added),
        f"{column}_cart_conversion": mean([any(buy.ts >= min(at) for buy in of(group, BUY)) for at, group in added]),
        f"{column}_left_in_cart": sum(
            max(at) > max(known(of(group, BUY, REMOVE), "ts"), default=datetime.min) for at, group in added
        ),
    }


def rules(events):
    buys, adds, paid = of(events, BUY), of(events, ADD), of(events, BUY, REFUND)
    ages, orders = known(buys, "age"), len({buy.order_id or buy.ts for buy in buys})
    gap = mean(np.diff(sorted(set(ages))).tolist())
    found = {
        "purchases": len(buys),
        "spend": money(paid),
        "orders": orders,
        "lines_per_order": ratio(len(buys), orders),
        "spend_per_order": ratio(money(paid), orders),
        "refund_rate": ratio(len(of(events, REFUND)), len(buys)),
        "weekend_share": mean([buy.ts.weekday() >= 5 for buy in buys]),
        "evening_share": mean([buy.ts.hour >= 18 for buy in buys]),
        "days_since_purchase": min(ages, default=None),
        "days_since_first_purchase": max(ages, default=None),
        "mean_purchase_age": mean(ages),
        "mean_gap": gap,
        "overdue": ratio(min(ages, default=None), gap),
        "additions": len(adds),
        "removals": len(of(events, REMOVE)),
        "days_since_addition": min(known(adds, "age"), default=None),
    }
    for name, prices in (("buy", known(buys, "bucket")), ("cart", known(adds, "bucket"))):
        measures = {"mean": mean, "variance": pvariance, "min": min, "max": max}
        found |= {f"{name}_price_{word}": measure(prices) if prices else None for word, measure in measures.items()}
    for days in (7, 14, 28, 56):
        found |= {
            f"purchases_{days}d": len(last(buys, days)),
            f"spend_{days}d": money(last(paid, days)),
            f"mean_purchase_age_{days}d": mean(known(last(buys, days), "age")),
            f"price_mean_{days}d": mean(known(last(buys, days), "bucket")),
            f"additions_{days}d": len(last(adds, days)),
        }
    found |= rules_per_id(events, "item") | rules_per_id(events, "category")
    return {f"rule_{name}": value for name, value in found.items()}


def test_the_56_rules(shop_and_log):
    shop, log = shop_and_log
    expected = [rules(events) for events in log.clients]
    assert len(expected[0]) == 56
    assert_equal(shop.rows("rules"), expected)


def rfm(events, never):
    acts, found = of(events, *KINDS), {}
    groups = {"buy": [BUY], "add": [ADD], "rem": [REMOVE], "visit": [VISIT], "search": [SEARCH], "event": KINDS}
    for name, kinds in groups.items():
        ages = known(of(events, *kinds), "age")
        found[f"days_since_last_{name}"], found[f"days_since_first_{name}"] = min(ages or [never]), max(ages or [never])
        if name != "event":
            found[f"{name}_events"] = len(ages)
    columns = {"skus": "item", "categories": "category", "queries": "query", "urls": "url"}
    return (
        found
        | {f"{name}_money": money(of(events, *groups[name])) for name in ("buy", "add", "rem")}
        | {f"distinct_{name}": distinct(acts, column) for name, column in columns.items()}
        | {
            "net_spend": money(of(events, BUY, REFUND)),
            "buying_days": distinct(of(events, BUY), "day"),
            "active_days": distinct(acts, "day"),
            "active_weeks": len({event.age // 7 for event in acts}),
        }
    )


def test_rfm_has_28_measures_and_a_counterweight_that_evens_the_rows_lengths(shop_and_log):
    shop, log = shop_and_log
    rows, never = shop.rows("rfm"), max(known(log.events, "age")) + 1
    assert rows.values.shape[1] == 29
    counterweights = [{"counterweight": value} for value in rows.values[:, -1]]
    assert_equal(rows, [rfm(events, never) | rest for events, rest in zip(log.clients, counterweights, strict=True)])
    lengths = np.linalg.norm(np.sign(rows.values) * np.log1p(np.abs(rows.values)) + 0.1, axis=1)
    np.testing.assert_allclose(lengths, lengths[0], rtol=1e-5)


def test_rfm_holds_the_client_id_when_asked(generated_shop):
    rows = Shop(generated_shop.events, overrides={"rfm": {"client_id": True}}).rows("rfm")
    assert rows.values[:, list(rows.columns).index("client_number")].tolist() == list(range(40))


def test_the_baseline_counts_the_ten_commonest_values_and_averages_the_queries(shop_and_log):
    shop, log = shop_and_log
    expected = [{} for _ in log.clients]
    for kind in (BUY, ADD, REMOVE, VISIT):
        columns = {"url": "url"} if kind == VISIT else {"item": "item", "category": "category", "price": "bucket"}
        tops = {name: commonest(known(of(log.events, kind), column), 10) for name, column in columns.items()}
        for found, events in zip(expected, log.clients, strict=True):
            found[f"{kind}_count"] = len(of(events, kind))
            found |= {
                f"{kind}_{name}_{place}_{days}d": count(last(of(events, kind), days), columns[name], value)
                for days in (1, 7, 30)
                for name, top in tops.items()
                for place, (value, _) in enumerate(top)
            }
    for found, events in zip(expected, log.clients, strict=True):
        codes = shop.history.catalog.text.codes(pa.array(known(events, "query"), pa.string()))
        found |= {f"query_code_{place}": mean(codes[:, place].tolist()) or 0 for place in range(16)}
    assert len(expected[0]) == 320
    assert_equal(shop.rows("challenge_baseline"), expected)
