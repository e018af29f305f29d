"""Chromium, kept to loopback."""

import os
import shutil

import pytest

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--autoplay-policy=document-user-activation-required",
]


def launch_chromium(playwright, *flags):
    """The system's Chromium if there is one, otherwise Playwright's own."""
    found = os.environ.get("CHROMIUM") or shutil.which("chromium")
    return playwright.chromium.launch(executable_path=found, args=[*CHROMIUM_FLAGS, *flags])


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        yield browser
        browser.close()


@pytest.fixture
def context(chromium):
    """One person's browser. An uncaught error in any of its pages fails the test."""
    errors = []
    made = chromium.new_context(viewport={"width": 1100, "height": 760})
    made.set_default_timeout(60_000)
    made.on("weberror", lambda error: errors.append(str(error.error)))
    yield made
    made.close()
    assert errors == []
