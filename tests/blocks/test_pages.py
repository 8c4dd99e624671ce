"""Which item a page shows."""

from datetime import timedelta

import numpy as np

from tests.blocks.shop import ADD, BUY, MIDNIGHT, VISIT, Shop, event
from ubp_dagster.blocks.pages import link_pages


def session(client, *steps, minutes=1):
    start = MIDNIGHT - timedelta(days=3)
    return [
        event(client, start + timedelta(minutes=minutes * at), kind, **{"url" if kind == VISIT else "item": value})
        for at, (kind, value) in enumerate(steps)
    ]


def links(*sessions):
    state = link_pages(Shop([it for events in sessions for it in events]).history)
    return dict(zip(*state["pages"].to_pydict().values(), strict=True)) if state else {}


def test_addresses_that_spell_the_chosen_items_link_every_such_page():
    shoppers = [session(n, (VISIT, f"/p/{n + 10}?size=7"), (VISIT, "/basket"), (BUY, str(n + 10))) for n in range(3)]
    found = links(*shoppers, session(5, (BUY, "7"), (BUY, "99")), session(6, (VISIT, "/p/99")))
    assert found == {"/p/10?size=7": "10", "/p/11?size=7": "11", "/p/12?size=7": "12", "/p/99": "99"}


def test_pages_that_are_numbered_like_items_by_chance_link_nothing():
    assert links(*(session(n, (VISIT, str(n)), (BUY, str(9 - n))) for n in range(10))) == {}


def test_a_page_shows_the_item_that_most_of_its_visitors_then_put_in_the_cart():
    mug = [session(n, (VISIT, "/"), (VISIT, "/nice-cup"), (ADD, "mug")) for n in range(3)]
    rare = [session(n, (VISIT, "/rare"), (ADD, "vase")) for n in (3, 4)]
    home = [session(n, (VISIT, "/"), (ADD, "ab"[n % 2])) for n in range(10, 16)]
    late = [session(n, (VISIT, "/blog"), (ADD, "pen"), minutes=45) for n in range(20, 23)]
    assert links(*mug, *rare, *home, *late) == {"/nice-cup": "mug"}


def test_a_linked_visit_counts_as_a_view_that_names_its_item():
    shoppers = [session(n, (VISIT, f"/p/{n % 4}"), (BUY, str(n % 4))) for n in range(12)]
    named = [event(21, MIDNIGHT - timedelta(days=3), VISIT, item="2")]
    shop = Shop([*(it for events in shoppers for it in events), *session(20, (VISIT, "/p/2")), *named])
    by_address, by_name = shop.rows("collaborative").values[-2:]
    assert by_name.any()
    assert np.array_equal(by_address, by_name)
