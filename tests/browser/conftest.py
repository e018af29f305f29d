import pytest

from tests.support.participant import Participant
from tests.support.studies import Server, exported, make_quick_study

SHORT = {
    "conditions": [{"name": "ambiguous"}],
    "pretest": {"practice": [], "repeats": [1, 1, 1, 1, 2, 1, 1, 1, 1]},
    "blocks": {"exposures": 4, "tests_after": [2, 4]},
    "catch": {"per_128_exposures": 32, "practice": []},
    "questions": [{"name": "comments", "text": "Anything else?", "long": True}],
}


class Lab:
    """A served study that a module's tests share; each sees only its own participant."""

    def __init__(self, folder, **changes):
        self.folder = make_quick_study(folder, **(SHORT | {"recruitment": {"usable_per_cell": 99}} | changes))
        self.server = Server(self.folder).start()

    def arrive(self, context, query=""):
        person = Participant.arrive(context, f"{self.server.url}/start{query}")
        person.reference = person.evaluate(
            "JSON.parse(document.getElementById('setup').textContent).reference"
        )
        return person

    def rows(self, person, table="trials", **wanted):
        wanted["participant"] = person.reference
        return [row for row in exported(self.folder, table) if wanted.items() <= row.items()]

    def record(self, person):
        (record,) = self.rows(person, "participants")
        return record


@pytest.fixture(scope="module")
def open_lab(tmp_path_factory):
    labs = []

    def start(**changes):
        labs.append(Lab(tmp_path_factory.mktemp("lab") / "study", **changes))
        return labs[-1]

    yield start
    for each in labs:
        each.server.kill()
        assert "Traceback" not in each.server.log.read_text()


@pytest.fixture(scope="module")
def lab(open_lab):
    return open_lab()
