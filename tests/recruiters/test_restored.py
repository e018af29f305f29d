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


def test_someone_paid_by_bonus_after_the_backup_is_not_approved_as_well(prolific, recruit, run, tmp_path):
    lab = recruit(prolific).launch()
    person = lab.arrive().play()
    lab.command("backup", "--out", tmp_path / "backup.zip")
    prolific.abandon(person.link, "TIMED-OUT")
    lab.pay()
    lab.hand_in(person)
    prolific.days_pass()

    phonadapt("restore", tmp_path / "backup.zip", tmp_path / "copy")
    copy = Recruited(run(tmp_path / "copy"), prolific)
    copy.pay(), copy.pay()
    assert (prolific.received(person.name), copy.states) == (REWARD, [("bonus", "paid")])
