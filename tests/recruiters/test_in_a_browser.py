"""Real Chromium, from the recruiter's page to its completion address. Routes answer for the recruiters."""

import re
from urllib.parse import urlencode

import pytest

from tests.support.participant import PROBE, Participant
from tests.support.recruited import REWARD, Recruited, make_paid_study
from tests.support.studies import change_settings, exported

NO_STORAGE = """
if (window.top !== window) {
  const refuse = () => { throw new DOMException("Access is denied", "SecurityError"); };
  for (const name of ["localStorage", "indexedDB"]) Object.defineProperty(window, name, { get: refuse });
  Object.defineProperty(document, "cookie", { get: refuse, set: refuse });
}
"""
# What content blockers' lists look for in an address.
ADVERT_WORDS = (
    r"(^|[/._?&=-])(ads?|advert\w*|banner|beacon|pixel|popup|track\w*|analytics|telemetry)([/._?&=-]|$)"
)


@pytest.fixture
def open_study(tmp_path, serve, run):
    def start(site, **changes):
        change_settings(folder := make_paid_study(tmp_path / "study", site), **changes)
        return Recruited(run(folder), site).launch(), serve(folder)

    return start


def test_f24_a_hit_runs_in_a_cross_origin_frame_with_no_storage(mturk, open_study, context):
    lab, server = open_study(mturk)
    context.add_init_script(NO_STORAGE + PROBE)
    context.grant_permissions(["local-network-access"])  # because the study is on loopback
    mturk.serve_site(context, server.url)

    def open_hit(link):
        page = context.new_page()
        page.goto(f"{mturk.site}/hit?{urlencode(link)}")
        return Participant(page, page.frame("hit"))

    preview = open_hit({"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE", "hitId": next(iter(mturk.hits))})
    assert "$4.50" in preview.view.inner_text("#pay")
    assert preview.view.locator("main button").count() == 0
    preview.page.close()

    worker = open_hit(mturk.take("AFRAMED"))
    worker.consent()
    worker.view.click("main .actions button")
    worker.play_answers(4)
    own_tab = worker.view.get_attribute("#own-tab", "href")
    worker.page.on("dialog", lambda dialog: dialog.accept())
    with worker.view.expect_navigation():
        worker.evaluate("setTimeout(() => location.reload())")
    assert "Welcome back" in worker.look()["text"]
    worker.view.click("main .actions button")
    assert worker.play()["outcome"] == "finished"
    assert worker.view.url == server.url + own_tab
    worker.view.click("#ending form button")
    worker.view.wait_for_url("https://www.mturk.com/mturk/externalSubmit")
    assert worker.page.url.startswith("https://www.mturk.com/hit?")
    assert context.cookies() == []
    worker.page.close()

    other = open_hit(mturk.take("AOWNTAB"))
    other.consent()
    with context.expect_page() as opened:
        other.view.click("#own-tab")
    opened.value.wait_for_url("**/s/*")
    assert Participant(opened.value).play()["outcome"] == "finished"
    opened.value.click("#ending form button")
    opened.value.wait_for_url("https://www.mturk.com/mturk/externalSubmit")

    lab.pay()
    assert (mturk.received("AFRAMED"), mturk.received("AOWNTAB")) == (REWARD, REWARD)
    assert [row["status"] for row in exported(lab.folder, "participants")] == ["finished"] * 2


def test_f26_a_prolific_link_runs_to_its_completion_address_behind_blockers(prolific, open_study, context):
    lab, server = open_study(prolific, contact="lab@example.org")
    context.add_init_script("window.open = () => null")
    blocked = []

    def block(route):
        blocked.append(route.request.url)
        route.abort()

    def unwelcome(url):
        path = re.sub(r"/s/[\w-]+(/media/.*)?", "", url.removeprefix(server.url))
        return not url.startswith(server.url) or bool(re.search(ADVERT_WORDS, path, re.IGNORECASE))

    context.route(unwelcome, block)
    link = prolific.take(name := prolific.person(1))
    prolific.serve_site(context, link)

    context.route("**/static/runner.js", lambda route: route.abort(), times=1)
    person = Participant.arrive(context, f"{server.url}/start?{urlencode(link)}")
    person.page.wait_for_selector(".late")
    assert "allow scripts for this site and reload" in person.page.inner_text("main")
    assert "lab@example.org" in person.page.inner_text("footer")

    person.page.reload()
    assert person.play()["outcome"] == "finished"
    person.page.click("#ending a.button")
    person.page.wait_for_url("https://app.prolific.com/submissions/complete?cc=*")
    (study,) = prolific.studies.values()
    assert person.page.url.endswith(f"={study['completion_codes'][0]['code']}")
    lab.pay()
    assert (prolific.received(name), blocked, len(context.pages)) == (REWARD, [], 1)


def test_f29_pasting_is_flagged_a_keyboard_is_not_and_both_are_paid(prolific, open_study, context):
    lab, server = open_study(prolific)
    downloads = []
    context.on("response", lambda response: "/media/" in response.url and downloads.append(response))
    for number in (1, 2):
        link = prolific.take(prolific.person(number))
        person = Participant.arrive(context, f"{server.url}/start?{urlencode(link)}")
        person.play(until=lambda want: want["need"] == "questionnaire")
        person.page.focus("textarea")
        person.page.keyboard.type("fine")
        for keys in ("Control+a", "Control+c", "Control+v") if number == 2 else ():
            person.press(keys)
        person.play()
        prolific.hand_in(link, person.page.content())
        person.page.close()

    typist, paster = (row["flags"] for row in exported(lab.folder, "participants"))
    assert "pasted: pasted into comments" in paster
    # A busy machine may really drop frames; that flag is about the equipment.
    assert not any(flag in typist for flag in ("pasted", "too fast", "no media"))
    names = {response.url.rpartition("/")[2] for response in downloads}
    assert len(names) == 11
    assert all(re.fullmatch(r"[\w-]{16,}", name) for name in names)
    assert not any("content-disposition" in response.headers for response in downloads)
    lab.pay()
    assert [prolific.received(prolific.person(number)) for number in (1, 2)] == [REWARD, REWARD]
