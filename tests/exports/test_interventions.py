"""Excluding, withdrawing and unlinking, from the command line."""

import json

import pytest

from tests.support.dashboard import questions, report, typing
from tests.support.sessions import mturk
from tests.support.studies import exported, make_quick_study, phonadapt


@pytest.fixture
def folder(tmp_path):
    return make_quick_study(tmp_path / "study", questions=questions(1), on_withdrawal="keep")


def usable(folder):
    return sum(cell["usable"] for cell in json.loads(phonadapt("status", folder, "--json").stdout)["cells"])


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in (folder / "data").glob("study.db*"))


def test_an_exclusion_by_hand_reopens_the_place_and_can_be_undone(folder, run):
    name = run(folder).enrol(mturk("WORKER1")).play().session.participant
    phonadapt("exclude", folder, "worker1", "--reason", "a first thought")
    phonadapt("exclude", folder, name, "--reason", "not a native speaker")
    (row,) = exported(folder, "participants")
    assert (row["status"], row["usable"], row["reasons"]) == (
        "finished",
        "0",
        "by hand: not a native speaker",
    )
    assert usable(folder) == 0
    assert phonadapt("exclude", folder, name, "--undo").exit_code == 0
    assert usable(folder) == 1


def test_what_cannot_be_done_is_refused_with_its_cause(folder, run):
    name = run(folder).enrol(hears=lambda item: True).play().session.participant
    for arguments, cause in [
        ([name, "--undo"], "An exclusion by rule stands"),
        ([name], "either --reason or --undo"),
        ([name, "--reason", " "], "Give a reason"),
        (["nobody", "--reason", "x"], "Nobody in this study"),
    ]:
        result = phonadapt("exclude", folder, *arguments)
        assert result.exit_code != 0
        assert cause in result.stderr


def test_a_withdrawal_asks_first_and_then_erases_one_person_even_from_the_file(folder, run):
    running = run(folder)
    leaving = running.enrol(mturk("WORKER1")).play(alter=typing(q0="a private remark"))
    report(leaving, "paste", "a private report")
    staying = running.enrol(mturk("WORKER2")).play(alter=typing(q0="another remark")).session.participant
    assert phonadapt("withdraw", folder, "WORKER1", input="n\n").exit_code == 1
    assert b"a private re" in stored_bytes(folder)
    assert phonadapt("withdraw", folder, "WORKER1", input="y\n").exit_code == 0
    assert b"a private re" not in stored_bytes(folder)
    assert {
        row["participant"] for table in ("trials", "answers", "events") for row in exported(folder, table)
    } == {staying}
    row = exported(folder, "participants")[0]
    assert (row["status"], row["boundary"], row["flags"], usable(folder)) == ("withdrew", "", "", 1)
    assert leaving.session.outcome == "finished"
