"""The commands and settings that the docs tell people to type."""

import re
import shlex

from tests.support.installing import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(page, language):
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"))
    return [text for kind, text in found if re.fullmatch(language, kind)]


def commands(page):
    """The arguments of each `phonadapt` command in a page's code blocks."""
    lines = "\n".join(blocks(page, "|sh|bash|console")).replace("\\\n", " ").splitlines()
    typed = (re.match(r"(?:\$ )?(?:\w+=\S+ )*(?:\S*/)?phonadapt (.*?)(?: [>|&].*)?$", line) for line in lines)
    return [shlex.split(found[1], comments=True) for found in typed if found]
