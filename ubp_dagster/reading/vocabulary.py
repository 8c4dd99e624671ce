"""What shops usually call their columns and events."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ubp_dagster.source import KINDS, REFUND

IGNORE = "ignore"


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """`Customer ID`, `customer_id` and `customerId` are one name, and so are `Price` and `Price (EUR)`."""
    without_unit = re.sub(r"\((?:[A-Z]{3}|\W+)\)\s*$", "", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]", "", without_unit.casefold())


def _words(text: str) -> frozenset[str]:
    return frozenset(spelling(word) for word in text.split())


def _joined(firsts: str, seconds: str) -> frozenset[str]:
    return frozenset(first + second for first in firsts.split() for second in seconds.split())


_IDS = "id no number code key"

# Per role, the plain names and then the vague ones, which count only in a table that has no plain one.
Names = dict[str, tuple[frozenset[str], frozenset[str]]]

EVENT_COLUMNS: Names = {
    "client": (
        _joined("client customer cust user visitor household member shopper buyer", _IDS + " uuid email")
        | _words("user_pseudo_id uid email email_address billing_email email_billing"),
        _words("client customer user visitor household member shopper buyer account_id anonymous_id distinct_id"),
    ),
    "time": (
        _joined("event order invoice transaction purchase sale", "time date datetime timestamp ts")
        | _joined("time timestamp datetime date eventtime createdat", "utc gmt ms")
        | _words("time timestamp datetime date ts created_at occurred_at ordered_at purchased_at"),
        _words("day created date_created t_dat order_purchase_timestamp") | _joined("event order transaction", "dt"),
    ),
    "event": (
        _joined("event action behavior behaviour interaction activity", "type name code kind")
        | _words("event action behavior behaviour"),
        _words("type kind activity interaction transaction_type"),
    ),
    "order": (
        _joined("order invoice transaction basket receipt", _IDS),
        _words("order invoice transaction basket receipt"),
    ),
    "item": (
        _joined("item product article stock sku", _IDS) | _words("sku item_sku product_sku"),
        _words("item product article variant_id asin ean upc barcode"),
    ),
    "category": (
        _words("category item_category product_category product_category_name") | _joined("category", "id code name"),
        _words("department product_group"),
    ),
    "price": (_words("price unit_price item_price product_price price_each price_per_unit sale_price"), frozenset()),
    "total": (
        _words("total line_total line_amount total_price total_amount sales_value sales revenue item_revenue amount"),
        _words("subtotal spend net_sales"),
    ),
    "quantity": (_words("quantity qty units item_quantity product_quantity quantity_ordered"), frozenset()),
    "name": (
        _joined("item product article", "name title description"),
        _words("description name title product item"),
    ),
    "url": (_words("url page_url page_location page_path url_id"), _words("page path")),
    "query": (_words("query search_query search_term search_terms search_text"), _words("search keyword keywords")),
}
# Repeated on each line of an order, these would multiply its spend. They fit a table with one row per order.
ORDER_TOTALS = _words("order_total order_value order_amount grand_total invoice_total")

PRODUCT_COLUMNS: Names = {
    "item": (EVENT_COLUMNS["item"][0], EVENT_COLUMNS["item"][1] | {"id"}),
    "category": EVENT_COLUMNS["category"],
    "price": (EVENT_COLUMNS["price"][0] - {"saleprice"}, _words("sale_price list_price retail_price")),
    "name": (EVENT_COLUMNS["name"][0] | _words("name title"), _words("description product_type product item")),
}

_EVENTS = {
    "product_buy": "buy bought invoice purchase purchased transaction order ordered sale order_completed placed_order "
    "ordered_product order_line order_item checkout_completed",
    "add_to_cart": "cart add_cart cart_add added_to_cart add_to_basket add_to_bag product_added",
    "remove_from_cart": "remove_cart cart_remove removed_from_cart remove_from_basket product_removed",
    "page_visit": "view viewed visit pv page page_view page_viewed view_item item_view view_product product_view "
    "product_viewed viewed_product",
    "search_query": "search searches searched query queries site_search view_search_results products_searched",
    REFUND: "refunded return returned cancel cancelled canceled cancellation order_refunded order_cancelled "
    "credit_note credit_memo",
}
_KIND_OF = {
    word + plural: kind
    for kind in (*KINDS, REFUND)
    for word in _words(f"{kind} {_EVENTS[kind]}")
    for plural in ("", "s")
}


def usual_kind(value: str) -> str | None:
    return _KIND_OF.get(spelling(value))


def kind_named_by(stem: str) -> str | None:
    """The kind of a file called `views` or `purchases_2024-01`."""
    return usual_kind(re.sub(r"\d", "", stem))


def kinds_mentioned_by(stem: str) -> set[str]:
    """The kinds in a name such as `shop_views`. A longer phrase hides its words: `remove_from_cart` is no `cart`."""
    words = re.findall(r"[^\W\d_]+", stem)
    for length in range(len(words), 0, -1):
        phrases = ("".join(words[start : start + length]) for start in range(len(words) - length + 1))
        if kinds := {kind for phrase in phrases if (kind := usual_kind(phrase))}:
            return kinds
    return set()


def column_spellings(given: Iterable[str]) -> frozenset[str]:
    """Every name that marks a line as a header."""
    known = (names for table in (EVENT_COLUMNS, PRODUCT_COLUMNS) for tiers in table.values() for names in tiers)
    return frozenset(spelling(name) for name in given).union(*known) - {""}
