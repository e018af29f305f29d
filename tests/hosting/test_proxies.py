"""The files that `phonadapt deploy` writes, with the real programs."""

import re
import subprocess

import pytest

from phonadapt.study.folder import load_study
from tests.support.participant import Participant
from tests.support.programs import program
from tests.support.proxies import certificate, proxy
from tests.support.studies import change_settings, exported, free_port, make_quick_study, phonadapt

FETCH = "address => fetch(address).then(reply => reply.status)"


@pytest.mark.parametrize("name", ["caddy", "nginx"])
def test_f37_a_run_and_the_dashboard_under_a_sub_path_behind_https(name, chromium, serve, tmp_path):
    port, files = free_port(), tmp_path / "files"
    public = f"https://lab.test:{port}/speech/study-1"
    folder = make_quick_study(
        tmp_path / "study", hosting={"public_url": public}, blocks={"exposures": 2, "tests_after": [2]}
    )
    server = serve(folder)
    replicas = ["--replica", f"127.0.0.1:{server.port}"]
    assert phonadapt("deploy", folder, "--out", files, *replicas, *certificate(tmp_path)).exit_code == 0
    with proxy(name, files, port), chromium.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(60_000)
        replies, shown = [], []
        context.on("response", lambda reply: replies.append(reply))
        person = Participant.arrive(context, f"{public}/start?id=RECRUITERSID")
        assert person.play()["outcome"] == "finished"
        token, page = person.page.url.rpartition("/")[2], person.page
        shown.append(page.content())

        page.goto(f"{public}/dashboard#secret={load_study(folder).secret}")
        page.wait_for_selector("#funnel")
        shown.append(page.content())
        (cookie,) = context.cookies()
        assert (cookie["domain"], cookie["path"], cookie["secure"]) == (
            "lab.test",
            "/speech/study-1/dashboard",
            True,
        )
        with page.expect_download() as download:
            page.locator("form[action*='download'] button").first.click()
        assert download.value.path().stat().st_size > 1000
        (record,) = exported(folder, "participants")
        page.goto(f"{public}/dashboard/participants/{record['participant']}")
        shown.append(page.content())

        assert all(reply.url.startswith(f"{public}/") for reply in replies)
        assert {reply.status for reply in replies} <= {200, 303, 304, 401}
        assert all(
            link.startswith("/speech/study-1/")
            for link in re.findall(r'(?:href|src|action)="(/.*?)"', str(shown))
        )
        assert f":{server.port}" not in str(shown) + str([reply.headers for reply in replies])
        assert page.goto(f"{public}/start?test=1").status == 403

        server.kill()
        assert page.evaluate(FETCH, f"{public}/s/{token}") == 502  # a proxy would log its address
    logs = (files / "log").read_text() + server.log.read_text()
    assert token not in logs and "RECRUITERSID" not in logs
    assert f"{public}/start" in logs and ("connection refused" in logs or name == "nginx")


def test_the_files_for_a_whole_host_are_accepted(tmp_path):
    folder = make_quick_study(tmp_path / "My study", hosting={"public_url": "https://lab.test"})
    assert phonadapt("deploy", folder, "--out", tmp_path, "--workers", 2).exit_code == 0
    for command in (
        [program("caddy"), "adapt", "--config", "Caddyfile"],  # only reads it
        [program("systemd-analyze"), "verify", "./phonadapt-my-study.service"],
    ):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0 and "phonadapt-my-study" not in done.stderr, done.stderr
    assert f'serve "{folder}" --host 127.0.0.1' in (tmp_path / "phonadapt-my-study.service").read_text()


def test_deploy_refuses_what_it_cannot_write_safely(tmp_path):
    folder, out = make_quick_study(tmp_path / "study"), tmp_path / "out"
    assert "public_url" in phonadapt("deploy", folder, "--out", out).output
    for url in (
        "lab.test",
        "https://lab.test:99999",
        "https://lab.test/a;b",
        "https://lab.test/..",
        "https://x\n",
    ):
        change_settings(folder, hosting={"public_url": url})
        assert "hosting.public_url" in phonadapt("deploy", folder, "--out", out).output
    change_settings(folder, hosting={"public_url": "https://lab.test"})
    for options in (
        ["--user", "a\nb"],
        ["--replica", "x;y"],
        ["--key", "k"],
        ["--key", "$k", "--certificate", "c"],
    ):
        assert phonadapt("deploy", folder, "--out", out, *options).exit_code == 1
    assert not out.exists()
    phonadapt("deploy", folder, "--out", out)
    (out / "Caddyfile").write_text("edited")
    assert "is there already" in phonadapt("deploy", folder, "--out", out).output
    assert (out / "Caddyfile").read_text() == "edited"
