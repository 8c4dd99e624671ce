"""Exports that are known by their columns, and what each needs beyond the usual names."""

from dataclasses import dataclass, field, replace

from ubp_dagster.reading.tables import Column, Table
from ubp_dagster.reading.vocabulary import spelling
from ubp_dagster.source import KINDS
from ubp_dagster.sql import render

CHALLENGE = "RecSys Challenge 2025"
TABLE = "table"


@dataclass(frozen=True)
class Layout:
    name: str
    table: Table  # flat, with one row per event
    columns: dict[str, str] = field(default_factory=dict)  # by role; an empty name leaves the role unfilled


def recognise(table: Table) -> Layout:
    names = {spelling(column.name) for column in table.columns}
    if table.stem in KINDS and names - {"sku", "url", "query"} == {"clientid", "timestamp"}:
        return Layout(CHALLENGE, table)
    if {"eventtimestamp", "eventname", "userpseudoid", "eventparams"} <= names and _is_nested(table, "event_params"):
        return _ga4(table)
    if {"name", "createdat", "lineitemname", "lineitemquantity", "lineitemprice"} <= names:
        return _shopify(table)
    if {"eventtime", "eventtype", "productid", "categoryid", "categorycode", "userid"} <= names:
        # Its category_code is often blank.
        return Layout("REES46", table, {"category": "category_id"})
    if {"timestamp", "visitorid", "event", "itemid"} <= names:
        return Layout("RetailRocket", table)
    return Layout(TABLE, table)


def _ga4(table: Table) -> Layout:
    flat = {
        "client": table.named("user_pseudo_id")[0],
        "time": table.named("event_timestamp")[0],
        "event": table.named("event_name")[0],
        "order": Column("ecommerce.transaction_id", "transaction_id"),
        "item": Column("items.item_id", "item_key"),
        "name": Column("items.item_name", "line.item_name"),
        "category": Column("items.item_category", "line.item_category"),
        "price": Column("items.price", "line.price", "double"),
        "quantity": Column("items.quantity", "line.quantity", "double"),
        "url": Column("event_params.page_location", "page_location"),
        "query": Column("event_params.search_term", "search_term"),
    }
    sql = render("reading/ga4.sql", table=table, nested=[c.name for c in table.columns if c.form == "nested"])
    used = {column.name for column in flat.values()}
    others = (column for column in table.columns if column.form != "nested" and column.name not in used)
    flattened = replace(table, sql=sql, columns=(*flat.values(), *others))
    return Layout("GA4 BigQuery export", flattened, {role: column.name for role, column in flat.items()})


def _shopify(table: Table) -> Layout:
    found = {spelling(column.name): column for column in table.columns}
    of_order = {
        name: found[name]
        for name in ("email", "customerid", "createdat", "cancelledat", "financialstatus")
        if name in found
    }
    sql = render("reading/shopify.sql", table=table, found=found, of_order=of_order)
    filled = {name: Column(column.name, f"order_{name}") for name, column in of_order.items()}
    derived = {
        "createdat": replace(found["createdat"], sql="line_time", form="text"),
        "financialstatus": Column("Financial Status", "line_status"),
        "cancelledat": Column("Cancelled at", "line_event"),
        "lineitemsku": Column("Lineitem sku", "line_item"),
    }
    columns = {
        "time": "Created at",
        "event": "Cancelled at",
        "order": "Name",
        "item": "Lineitem sku",
        "name": "Lineitem name",
        "price": "Lineitem price",
        "quantity": "Lineitem quantity",
        "total": "",
    }
    lines = replace(table, sql=sql, columns=tuple((found | filled | derived).values()))
    return Layout("Shopify order export", lines, columns)


def _is_nested(table: Table, name: str) -> bool:
    return table.named(name)[0].form == "nested"
