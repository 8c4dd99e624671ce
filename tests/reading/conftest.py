import pytest

from tests.reading.shop import read_path, write


@pytest.fixture
def read_csv(tmp_path):
    """Reads text, bytes or rows as one file."""

    def read(content, name="export.csv", **flags):
        return read_path(write(tmp_path / name, content), **flags)

    return read
