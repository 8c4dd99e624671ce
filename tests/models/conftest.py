import os

import pytest
import torch


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes minutes and gigabytes; runs only with UBP_SLOW=1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("UBP_SLOW"):
        pytest.skip("slow; set UBP_SLOW=1 to run it")
