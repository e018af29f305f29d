import pytest

from tests.support.recruited import Recruited, make_paid_study
from tests.support.standin_mturk import MTurkStandIn
from tests.support.standin_prolific import ProlificStandIn


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for name in ("PROLIFIC_API_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "SONA_CREDIT_TOKEN"):
        monkeypatch.delenv(name, raising=False)


def _in_use(standin, monkeypatch):
    with standin as site:
        for name, value in site.env.items():
            monkeypatch.setenv(name, value)
        yield site


@pytest.fixture
def mturk(monkeypatch):
    yield from _in_use(MTurkStandIn(), monkeypatch)


@pytest.fixture
def prolific(monkeypatch):
    yield from _in_use(ProlificStandIn(), monkeypatch)


@pytest.fixture(params=["mturk", "prolific"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def recruit(tmp_path, run):
    """`recruit(site, **recruitment)` starts a study in this process, ready to launch."""
    return lambda site, **settings: Recruited(
        run(make_paid_study(tmp_path / "study", site, **settings)), site
    )
