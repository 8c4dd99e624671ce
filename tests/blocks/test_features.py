"""The first paper's 389 features, against Tables 7 and 8 worked out one client at a time."""

import math
from datetime import timedelta
from fractions import Fraction
from itertools import pairwise
from statistics import pstdev

import numpy as np
import pyarrow as pa

from tests.blocks.plain import assert_equal, distinct, known, last, mean, of, quantile, ratio
from tests.blocks.shop import ADD, BUY, MIDNIGHT, REMOVE, SEARCH, VISIT, Shop, event

WINDOWS = {"7d": 7, "14d": 14, "28d": 28, "60d": 60, "all": 10_000}
SEGMENTS = ("super_lo", "lo", "mid_lo", "mid", "mid_hi", "hi", "super_hi")
GROUPS = [f"c{count}_{cluster}" for count in (5, 10) for cluster in range(count)]


def table_7(events, low, high):
    adds, removals, buys, visits, searches = (of(events, kind) for kind in (ADD, REMOVE, BUY, VISIT, SEARCH))
    prices, total, days = known(buys, "bucket"), len(adds + removals + buys), distinct(buys, "day")
    dear, cheap = [price for price in prices if price > high], [price for price in prices if price < low]

    def span(some):
        return (max(known(some, "day")) - min(known(some, "day"))).days if some else None

    def per_day(some):
        return len(some) / (span(some) + 1) if some else None

    return {
        "add_all": len(adds),
        "rem_all": len(removals),
        "buy_all": len(buys),
        "total_event_cnt": total,
        "search_cnt": len(searches),
        "uniq_buy_days": days,
        "avg_price_add": mean(known(adds, "bucket")),
        "avg_price_rem": mean(known(removals, "bucket")),
        "avg_price_bucket_buy": mean(prices),
        "max_price_buy": max(prices, default=None),
        "min_price_buy": min(prices, default=None),
        "price_spread_buy": max(prices) - min(prices) if prices else None,
        "add_price_sum": sum(known(adds, "bucket")),
        "buy_price_sum": sum(prices),
        "buy_volume_hi": sum(dear),
        "buy_volume_lo": sum(cheap),
        "rem_price_sum": sum(known(removals, "bucket")),
        "page_visit_cnt": len(visits),
        "page_per_buy": ratio(len(visits), len(buys)),
        "uniq_url_cnt": distinct(visits, "url"),
        "duration_days": span(buys),
        "buy_freq_per_day": per_day(buys),
        "cart_action_freq_per_day": per_day(adds + removals),
        "cart_ctr": ratio(len(adds), total),
        "remove_rate": ratio(len(removals), len(adds)),
        "conv_rate": ratio(len(buys), len(adds)),
        "net_cart_ratio": ratio(len(adds) - len(removals), len(adds)),
        "cart_repeat_rate": ratio(len(removals), len(adds)),
        "search_to_add": ratio(len(adds), len(searches)),
        "search_to_buy": ratio(len(buys), len(searches)),
        "hi_price_buy_cnt": len(dear),
        "lo_price_buy_cnt": len(cheap),
        "hi_price_share": ratio(len(dear), len(buys)),
        "lo_price_share": ratio(len(cheap), len(buys)),
        "buy_volume_hi_share": ratio(sum(dear), sum(prices)),
        "buy_volume_lo_share": ratio(sum(cheap), sum(prices)),
        "lo_hi_buy_ratio": ratio(len(cheap), len(dear)),
        "uniq_sku_per_buy": ratio(distinct(buys, "item"), len(buys)),
        "uniq_sku_per_day": ratio(distinct(buys, "item"), days),
        "uniq_cat_per_buy": ratio(distinct(buys, "category"), len(buys)),
        "uniq_cat_per_day": ratio(distinct(buys, "category"), days),
    }


def decay(elapsed, days):
    return math.exp(-elapsed.total_seconds() / (days * 86_400))


def table_8_decayed(events, days, targets):
    latest = max((event.ts for event in events if event.kind != "refund"), default=None)
    buys = [(buy, decay(latest - buy.ts, days)) for buy in of(events, BUY)]
    priced = [(buy.bucket, weight) for buy, weight in buys if buy.bucket is not None]
    total, mass = sum(weight for _, weight in buys), sum(weight for _, weight in priced)
    products = [price * weight for price, weight in priced]
    average = ratio(sum(products), mass)
    variance = ratio(sum(weight * (price - average) ** 2 for price, weight in priced), mass)
    found = {
        "ew_rows": total,
        "ew_mean_price": average,
        "ew_max_price": max(products, default=None),
        "ew_min_price": min(products, default=None),
        "price_range": max(products) - min(products) if priced else None,
        "cv_price": ratio(math.sqrt(variance), average) if priced else None,
    }
    for group in (*GROUPS, "mid_hi_price", "mid_price", "mid_lo_price"):
        found[f"ew_{group}"] = sum(weight for buy, weight in buys if group in buy.groups)
        found[f"share_{group}"] = ratio(found[f"ew_{group}"], total)
    found["mid_hi_lo_ratio"] = ratio(found["share_mid_hi_price"], found["share_mid_lo_price"])
    for short, column in (("sku", "item"), ("cat", "category")):
        listed = targets[column]
        hits = [(listed[getattr(buy, column)], weight) for buy, weight in buys if getattr(buy, column) in listed]
        found[f"{short}_cnt_sum"] = sum(weight for _, weight in hits)
        found[f"{short}_score_sum"] = sum(weight * count for count, weight in hits) / sum(listed.values())
    return {f"{name}_{days}d": value for name, value in found.items()}


def table_8_total(events):
    buys = of(events, BUY)
    prices, moments = known(buys, "bucket"), sorted({buy.ts for buy in buys})
    least, q25, middle, q75, most = np.percentile(prices, [0, 25, 50, 75, 100]) if prices else [None] * 5
    deviation, iqr = (pstdev(prices), q75 - q25) if prices else (None, None)
    found = {
        group: sum(group in buy.groups for buy in buys) for group in (*GROUPS, *(f"{name}_price" for name in SEGMENTS))
    }
    upper, lower = ratio(found["mid_hi_price"], len(buys)), ratio(found["mid_lo_price"], len(buys))
    found |= {
        "rows": len(buys),
        "sum_price": sum(prices),
        "mean_price": mean(prices),
        "median_price": middle,
        "q25_price": q25,
        "q75_price": q75,
        "max_price": most,
        "min_price": least,
        "std_price": deviation,
        "active_days": distinct(buys, "day"),
        "price_range": most - least if prices else None,
        "iqr_price": iqr,
        "cv_price": ratio(deviation, mean(prices)),
        "mean_median_ratio": ratio(mean(prices), middle),
        "mid_hi_share": upper,
        "mid_lo_share": lower,
        "mid_hi_lo_ratio": ratio(upper, lower),
        "avg_tx_per_active_day": ratio(len(buys), distinct(buys, "day")),
        "mid_hi_mean_ratio": ratio(upper, mean(prices)),
        "mid_hi_iqr_ratio": ratio(upper, iqr),
    }
    gaps = [((after - before) / timedelta(1), decay(moments[-1] - after, 50)) for before, after in pairwise(moments)]
    gap = ratio(sum(gap * weight for gap, weight in gaps), sum(weight for _, weight in gaps))
    return {f"{name}_total": value for name, value in found.items()} | {"gap_ew_50d": gap}


def group_purchases(shop, log):
    """Names each purchase's price segment and clusters. Only the centres and the text vectors are the product's."""
    sevenths = [quantile(known(log.purchases, "bucket"), Fraction(seventh, 7)) for seventh in range(1, 7)]
    labels = list({buy.name or buy.category for buy in log.purchases} - {None})
    vectors = dict(zip(labels, shop.history.catalog.text.vectors(pa.array(labels)), strict=True))
    for buy in log.purchases:
        buy.groups = []
        if buy.bucket is not None:
            buy.groups.append(SEGMENTS[sum(edge < buy.bucket for edge in sevenths)] + "_price")
        if label := buy.name or buy.category:
            for name, centres in shop.state("cluster_features")["centres"].items():
                buy.groups.append(f"{name}_{np.linalg.norm(centres - vectors[label], axis=1).argmin()}")


def test_the_205_window_features_are_table_7(shop_and_log):
    shop, log = shop_and_log
    low, high = (quantile(known(log.purchases, "bucket"), Fraction(fifths, 5)) for fifths in (1, 4))
    expected = [
        {
            f"{name}_{suffix}": value
            for suffix, days in WINDOWS.items()
            for name, value in table_7(last(events, days), low, high).items()
        }
        for events in log.clients
    ]
    assert len(expected[0]) == 205
    assert_equal(shop.rows("window_features"), expected)


def test_the_184_cluster_features_are_table_8(shop_and_log):
    shop, log = shop_and_log
    group_purchases(shop, log)
    targets = {column: log.targets(column) for column in ("item", "category")}
    expected = [table_8_total(events) for events in log.clients]
    for days in (28, 50, 100):
        for found, events in zip(expected, log.clients, strict=True):
            found |= table_8_decayed(events, days, targets)
    assert len(expected[0]) == 184
    assert all(any(found[name] for found in expected) for name in expected[0]), "a feature is never exercised"
    assert_equal(shop.rows("cluster_features"), expected)


def test_a_window_holds_its_first_instant_and_not_the_cutoff():
    tick, start = timedelta(microseconds=1), MIDNIGHT - timedelta(7)
    times = [start - tick, start, MIDNIGHT - tick, MIDNIGHT]
    rows = Shop([event(1, ts, BUY, item="mug", price=3.0) for ts in times]).rows("window_features")
    found = dict(zip(rows.columns, rows.values[0], strict=True))
    assert (found["buy_all_7d"], found["buy_all_14d"], found["buy_all_all"]) == (2, 3, 3)
