from collections import Counter
from itertools import groupby

from tests.support.participant import Participant
from tests.support.studies import exported, make_quick_study


def test_every_trial_of_experiment_1_is_played_and_exported_as_the_paradigm_says(tmp_path, serve, context):
    folder = make_quick_study(tmp_path / "study", "experiment1")
    person = Participant.arrive(context, f"{serve(folder).url}/start")
    assert person.play()["outcome"] == "finished"

    (record,), rows = exported(folder, "participants"), exported(folder)
    assert (record["status"], record["usable"], record["ambiguous_step"]) == ("finished", "1", "5")
    assert Counter(row["phase"] for row in rows) == {
        "practice": 8,
        "pretest": 98,
        "exposure": 256,
        "test": 168,
    }
    assert {row["participant"] for row in rows} == {record["participant"]}

    # Each row is what the browser was seen to play, after the two sounds of the volume check.
    assert len(person.played) == 2 + len(rows)
    for row, played in zip(rows, person.played[2:], strict=True):
        assert int(row["stimulus"]) == played["ms"] - 4
        if row["catch"]:
            assert played["width"] == (
                None if row["frames_shown"] == "0" else {"b": 32, "d": 34}[row["visual"]]
            )
            assert row["dot_drawn"] == (str(int(played["dot"])) if row["catch"] == "1" else "")
            assert (row["detected"], row["response"]) == (str(int(played["dot"])), "")
        else:
            assert played["width"] is None
            assert float(row["rt_ms"]) >= 0
    assert [f"a{row['response']}a" for row in rows if not row["catch"]] == person.answers
    assert {row["key"] for row in rows if row["response"] == "b"} == {record["first_key"]}

    assert [(row["phase"], row["stimulus"]) for row in rows[:4]] == [("practice", step) for step in "1919"]
    heard = Counter(row["stimulus"] for row in rows[4:102] if row["phase"] == "pretest" and not row["block"])
    assert [heard[step] for step in "123456789"] == [6, 8, 14, 14, 14, 14, 14, 8, 6]
    assert [(row["phase"], row["catch"]) for row in rows[102:106]] == [("practice", dot) for dot in "1010"]

    blocks = [list(block) for _, block in groupby(rows[106:], key=lambda row: row["block"])]
    assert [block[0]["block"] for block in blocks] == ["1", "2", "3", "4"]
    assert [{(row["condition"], row["visual"], row["adaptor"]) for row in block} for block in blocks] == [
        {("ambiguous", "b", "5")},
        {("ambiguous", "d", "5")},
        {("prototypical", "d", "9")},
        {("prototypical", "b", "1")},
    ]
    for block in blocks:
        expected = []
        for count in range(1, 65):
            expected += [("exposure", count)] + [("test", count)] * (
                6 if count in (1, 2, 4, 8, 16, 32, 64) else 0
            )
        assert [(row["phase"], int(row["exposures"])) for row in block] == expected
        tests = [row["stimulus"] for row in block if row["phase"] == "test"]
        assert all(sorted(tests[start : start + 6]) == list("445566") for start in range(0, 42, 6))
        assert all(row["stimulus"] == row["adaptor"] for row in block if row["phase"] == "exposure")
        dots = [int(row["exposures"]) for row in block if row["catch"] == "1"]
        stretches = [(1, 12), (13, 25), (26, 38), (39, 51), (52, 64)]
        assert all(first <= dot <= last for dot, (first, last) in zip(dots, stretches, strict=True))
