"""A researcher uses the dashboard of a real server, in Chromium."""

import zipfile

import pytest
from playwright.sync_api import expect

from phonadapt.study.folder import load_study
from tests.support.dashboard import questions, report, typing
from tests.support.sessions import Running, mturk
from tests.support.studies import Server, make_quick_study

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
PATIENT = {"timeout": 60_000}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = make_quick_study(tmp_path_factory.mktemp("browser") / "study", questions=questions(1))
    running, server = Running(folder), Server(folder).start()
    report(running.enrol(mturk("WORKER1")).play(alter=typing(q0=MARKUP)), "media_failure", MARKUP)
    yield running, server
    server.kill()
    running.close()
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def page(study, context):
    """Signed in by a link. Anything that the content security policy blocks fails the test."""
    running, server = study
    page, blocked = context.new_page(), []
    page.on("console", lambda message: "Content Security" in message.text and blocked.append(message.text))
    page.goto(f"{server.url}/dashboard#secret={load_study(running.folder).secret}")
    page.wait_for_selector("#funnel")
    assert page.url == f"{server.url}/dashboard"
    yield page
    assert blocked == []


def test_serve_names_the_dashboard_and_the_secrets_file_but_not_the_secret(study):
    running, server = study
    said = server.log.read_text()
    assert f"{server.url}/dashboard" in said
    assert str(running.folder / "data" / "secret") in said
    assert load_study(running.folder).secret not in said


def test_the_figures_follow_the_study_and_say_when_they_cannot(study, page):
    page.clock.install()
    page.reload()
    expect(page.locator("#curves svg")).to_have_count(2, **PATIENT)
    before = int(page.inner_text("#active"))
    study[0].enrol()
    page.clock.run_for(4000)
    expect(page.locator("#active")).to_have_text(str(before + 1), **PATIENT)
    page.context.set_offline(True)
    page.clock.run_for(4000)
    expect(page.locator("#pulse")).to_contain_text("not answering", **PATIENT)


def test_find_read_exclude_and_undo(page):
    page.get_by_role("link", name="Participants", exact=True).click()
    page.get_by_label("Pseudonym or recruiter's id").fill("WORKER1")
    page.keyboard.press("Enter")
    expect(page.locator("#pretest circle")).to_have_count(9, **PATIENT)
    expect(page.locator("#answers")).to_contain_text(MARKUP)
    page.get_by_label("Reason to exclude").fill(MARKUP)
    page.get_by_role("button", name="Exclude").click()
    expect(page.locator("#standing")).to_have_text("excluded", **PATIENT)
    assert page.locator("main img").count() == 0
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#standing")).to_have_text("usable", **PATIENT)


def test_download_preview_and_sign_out(study, page):
    tables, held = page.get_by_role("button", name="Tables"), []
    page.route("**/download", lambda route: held.append(route), times=1)
    tables.click()
    expect(tables).to_have_attribute("aria-busy", "true", **PATIENT)
    while not held:
        page.wait_for_timeout(10)
    held[0].fulfill(status=504)
    expect(page.locator("#download-trouble")).to_contain_text("answered 504", **PATIENT)
    with page.expect_download() as download:
        tables.click()
    assert download.value.suggested_filename == "tables.zip"
    assert b"pretest" in zipfile.ZipFile(download.value.path()).read("trials.csv")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Preview").click()
    opened.value.get_by_role("link", name="block 1").first.wait_for()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Secret").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this study's secret", **PATIENT)


def test_no_page_scrolls_sideways_in_a_small_window(page):
    page.set_viewport_size({"width": 360, "height": 640})
    overview = page.url
    person = page.locator("#failures a").evaluate("link => link.href")
    for url in overview, f"{overview}/participants", person:
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_it_cannot_be_framed(study, page):
    outside = page.context.new_page()
    with outside.expect_console_message(lambda message: "frame-ancestors" in message.text):
        outside.route(
            "**/frame",
            lambda route: route.fulfill(content_type="text/html", body='<iframe src="/dashboard">'),
        )
        outside.goto(f"{study[1].url}/frame")
    assert outside.frames[1].locator("#funnel").count() == 0
