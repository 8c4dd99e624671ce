"""Which item a page shows. Many logs give a visit only its address, and a view says much about what is bought next."""

from collections.abc import Mapping

import pyarrow as pa

from ubp_dagster.blocks.history import History
from ubp_dagster.state import State

MOST_PAGES = 500_000
FEWEST_CLIENTS = 3  # with fewer, a link would tell the pair model what those very clients did later
SPELLED_SHARE = 0.25


def link_pages(history: History) -> State:
    pages = history.select(
        "pairs/pages.sql", most=MOST_PAGES, fewest_clients=FEWEST_CLIENTS, spelled_share=SPELLED_SHARE
    )
    return {"pages": pages} if len(pages) else {}


def select_with_pages(
    history: History, state: State, template: str, tables: Mapping[str, pa.Table], **values: object
) -> pa.Table:
    """For a template that includes `pairs/with_pages.sql`."""
    pages = {"pages": state["pages"]} if "pages" in state else {}
    return history.select(template, {**tables, **pages}, pages=bool(pages), **values)
