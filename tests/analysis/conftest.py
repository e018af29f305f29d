import pytest

from phonadapt_analysis import read


@pytest.fixture(scope="session")
def vroomen(shared):
    return read(shared / "vroomen2007")
