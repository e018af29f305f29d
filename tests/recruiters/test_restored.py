from tests.support.recruited import REWARD, Recruited
from tests.support.studies import phonadapt


def test_a_restored_study_spends_nothing_until_it_is_launched_again(prolific, recruit, run, tmp_path):
    lab = recruit(prolific, pay_automatically=True).launch()
    person = lab.take_part()
    lab.command("backup", "--out", tmp_path / "backup.zip")
    assert "are paused" in phonadapt("restore", tmp_path / "backup.zip", tmp_path / "copy").output

    copy = Recruited(run(tmp_path / "copy"), prolific)
    copy.arrivals = lab.arrivals
    assert copy.round() is None
    assert (prolific.received(person.name), copy.arrive(), copy.progress.paused) == (0, None, True)
    copy.launch().round()
    assert prolific.received(person.name) == REWARD
    assert copy.arrive()
