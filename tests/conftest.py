import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Reference data that may not be committed, in a folder beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "vroomen2007").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the reference data in ../shared")
    return folder
