from datetime import timedelta

from tests.blocks.shop import BUY, MIDNIGHT, Shop, event, generate, goods
from ubp_dagster.blocks.registry import BLOCKS, PRESETS


def test_the_second_papers_blocks_have_the_widths_and_weights_of_slide_17():
    # Both target lists are full only if 100 items and 100 categories were bought lately.
    purchases = [event(0, MIDNIGHT - timedelta(1), BUY, **item) for item in goods(0)]
    shop = Shop([row | {"category": row["item"]} for row in generate() + purchases])
    found = [(shop.rows(name).values.shape[1], BLOCKS[name].uec_weight) for name in PRESETS["uec"]]
    assert found == [(250, 3), (200, 1), (560, 1), (100, 1), (56, 1), (320, 1), (288, 3), (50, 1), (29, 3), (80, 3)]
