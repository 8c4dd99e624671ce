import pytest

from tests.blocks.plain import Log
from tests.blocks.shop import Shop, generate


@pytest.fixture(scope="session")
def generated_shop():
    return Shop(generate())


@pytest.fixture(scope="session", params=[11, 12, 13])
def shop_and_log(request):
    events = generate(request.param)
    return Shop(events), Log(events)
