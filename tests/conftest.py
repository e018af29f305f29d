from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.programs import require
from tests.support.sessions import Running
from tests.support.studies import Server

pytest_plugins = ["tests.support.browsers", "tests.support.postgres"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The walk-through takes minutes. Started last, it would run on while the other workers sat idle."""
    items.sort(key=lambda item: item.path.name != "test_new_lab.py")


@pytest.fixture(scope="session")
def shared():
    """Reference data that may not be committed, in a folder beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    require((folder / "vroomen2007").is_dir(), "the reference data in ../shared")
    return folder


@pytest.fixture
def run():
    """`run(folder)` starts a study's application in this process."""
    started = []

    def start(folder, **options):
        started.append(Running(folder, **options))
        return started[-1]

    yield start
    for running in started:
        running.close()


@pytest.fixture
def serve():
    """`serve(folder)` starts the real server, on a free port."""
    servers = []

    def start(folder, **options):
        servers.append(Server(folder, **options))
        return servers[-1].start()

    yield start
    for server in servers:
        server.kill()
        assert "Traceback" not in server.log.read_text()
