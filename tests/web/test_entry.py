import json
import re

import pytest

from phonadapt.study.folder import load_study
from phonadapt.study.hosting import rehearsal_key
from tests.support.sessions import mturk
from tests.support.studies import exported, make_quick_study


@pytest.fixture
def running(tmp_path, run):
    return run(make_quick_study(tmp_path / "study"))


@pytest.mark.parametrize("route", ["/start", "/pub", "/ad"])
def test_a_hit_preview_is_shown_and_nothing_is_kept_before_consent(running, route):
    preview = running.http.get(route, params={"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE", "hitId": "H"})
    assert (preview.status_code, "<form" in preview.text, "preview" in preview.text) == (200, False, True)
    assert "I agree" in running.http.get(route, params=mturk("A1")).text
    assert exported(running.folder, "participants", include_tests=True) == []


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ({"workerId": "A1"}, "assignmentId"),
        (mturk("<script>"), "workerId"),
        (mturk("A1", site="https://www.mturk.com.example.org"), "turkSubmitTo"),
    ],
)
def test_a_link_that_cannot_be_used_says_why(running, query, name):
    reply = running.http.get("/start", params=query)
    assert (reply.status_code, f"lacks a valid {name}" in reply.text) == (400, True)


@pytest.mark.parametrize("site", ["https://www.mturk.com", "https://workersandbox.mturk.com/"])
def test_the_submit_form_comes_only_at_the_end_and_goes_to_the_hit_s_own_site(running, site):
    person = running.enrol(mturk("A1", site=site)).play(until="block 4")
    assert "externalSubmit" not in person.page()
    page = person.play().page()
    assert f'action="{site.rstrip("/")}/mturk/externalSubmit"' in page
    assert 'name="assignmentId" value="ASSIGNMENT1"' in page
    assert len(exported(running.folder, "participants")) == ("sandbox" not in site)


def test_sending_the_consent_form_twice_enrols_once(running):
    person = running.enrol()
    again = running.http.post("/start", data={"token": person.token})
    assert again.headers["Location"] == f"/s/{person.token}"
    assert len(exported(running.folder, "participants")) == 1


def test_a_real_participant_is_told_no_step_condition_or_rule(running):
    person = running.enrol().play(until="block 1")
    told = json.dumps(person.items()) + re.search(r'id="setup">(.*?)</script>', person.page())[1]
    assert not re.search(r"ambiguous|prototyp|stimulus|adaptor|\.wav|told|boundary", told)


def test_test_runs_need_the_secret_once_others_can_reach_the_server(running, run):
    key = rehearsal_key(load_study(running.folder).secret)
    public = run(running.folder, on_loopback=False)
    for http, headers in [(public.http, {}), (running.http, {"X-Forwarded-For": "203.0.113.9"})]:
        for route in ("/start", "/preview"):
            assert http.get(route, params={"test": "1"}, headers=headers).status_code == 403
            assert http.get(route, params={"test": key}, headers=headers).status_code == 200


def test_the_researcher_can_preview_any_part_of_any_cell_and_is_never_counted(running):
    links = re.findall(r'href="/start\?([^"]+part=[^"]+)"', running.http.get("/preview").text)
    assert len(links) == 4 * 7
    cell = "prototypical b d / ambiguous d b"
    for part, first in [("pre-test", "instructions"), ("block 3", "rest")]:
        person = running.enrol({"test": "1", "cell": cell, "part": part})
        assert person.schedule.items[person.session.position].name == first
        assert (person.play().session.outcome, person.session.cell) == ("finished", cell)
    assert exported(running.folder, "participants", include_tests=True) == []


def test_a_study_folder_can_override_a_template(tmp_path, run):
    folder = make_quick_study(tmp_path / "study")
    (folder / "templates").mkdir()
    (folder / "templates" / "base.html").write_text("Our lab {% block main %}{% endblock %}")
    assert run(folder).http.get("/start").text.startswith("Our lab")
