from tests.support.studies import exported, make_quick_study


def test_a_whole_session_is_stored(each_database, run, tmp_path):
    running = run(make_quick_study(tmp_path / "study"))
    running.enrol().play()
    assert running.database.engine.dialect.name == each_database
    assert [row["status"] for row in exported(running.folder, "participants")] == ["finished"]
