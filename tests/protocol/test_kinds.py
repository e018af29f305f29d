from importlib.resources import files

from phonadapt.protocol.kinds import KINDS


def test_each_kind_has_a_half_in_the_browser():
    modules = {path.name.removesuffix(".js") for path in (files("phonadapt.static") / "items").iterdir()}
    assert modules - {"index"} == KINDS.keys()
