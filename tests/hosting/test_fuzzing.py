"""Good requests and study files, damaged at random: each must be taken or refused, never break the code."""

import json
import os
import random
import tomllib
from urllib.parse import quote

import pytest
import tomlkit

from phonadapt.study.folder import PRESET_MEDIA, SHIPPED
from tests.support.dashboard import Researcher, questions
from tests.support.sessions import mturk
from tests.support.studies import make_quick_study, phonadapt

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 200))
TEXTS = [
    "",
    " ",
    "x",
    "\x00",
    "é",
    "𝄞",
    "\n",
    "%",
    "{first}",
    "{",
    "../..",
    "'\"<b>",
    "-1",
    "²",
    "9" * 30,
    "x" * 5000,
]
NUMBERS = [0, 1, 2, -1, 9, 10, 0.5, 1e-300, 1e308, 1000, 2**31, 2**63, -(2**63), float("nan"), float("inf")]
VALUES = [*TEXTS, *NUMBERS, *NUMBERS, True, False, [], {}, [[]], [0], [0, 0], ["x", "x"], [{}], {"x": 1}]


def damaged(value, chance, values=VALUES):
    """A copy with one part, at any depth, replaced, dropped or doubled."""
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.05:
        return chance.choice(values)
    copy = value.copy()
    key, roll = chance.choice(list(value) if isinstance(value, dict) else range(len(value))), chance.random()
    if roll < 0.1:
        del copy[key]
    elif roll < 0.15:
        copy = [*copy, copy[key]] if isinstance(copy, list) else copy | {chance.choice(TEXTS): copy[key]}
    else:
        copy[key] = damaged(copy[key], chance, values)
    return copy


def scrambled(content, chance):
    at = chance.randrange(len(content))
    return content[:at] + chance.randbytes(chance.randrange(3)) + content[at + chance.randrange(9) :]


def as_wsgi(text):
    """A server hands a path over as Latin-1, which httpx's in-process transport does not do."""
    return text.encode().decode("latin-1")


@pytest.fixture
def running(each_database, run, tmp_path):
    return run(make_quick_study(tmp_path / "study", questions=questions(1)))


def test_no_call_of_a_session_gets_a_server_error(running):
    chance, person, statuses = random.Random(0), running.enrol(), set()
    for _ in range(ROUNDS):
        rows = person.coming()
        if not rows:
            rows = (person := running.enrol()).coming()
        extras = {"key": "x", "latency_ms": 1, "hidden_ms": 0, "interruptions": 0, "answers": {"q0": "x"}}
        event = {"id": str(chance.randrange(99)), "kind": "media_failure", "position": 0, "detail": "x"}
        calls = {
            "rows": {"tab": person.tab, "rows": [extras | row for row in rows[:2]]},
            "events": {"events": [event]},
            "items": {"tab": person.tab, "take_over": False},
            "leave": {"outcome": "x"},
        }
        (name,) = chance.choices(list(calls), [12, 3, 1, 1])
        body = json.dumps(damaged(calls[name], chance, [*VALUES, None, "\ud800"])).encode()
        body = scrambled(body, chance) if chance.random() < 0.1 else body
        statuses.add(running.http.post(f"/s/{person.token}/{name}", content=body).status_code)
        assert max(statuses) < 500, body
        person.save(person.coming()[:1])
    assert {200, 400} <= statuses


def test_no_link_or_form_gets_a_server_error(running):
    chance, person, researcher = random.Random(0), running.enrol().play(), Researcher(running)
    links = [
        mturk("WORKER"),
        {"PROLIFIC_PID": "a" * 24, "STUDY_ID": "b" * 24, "SESSION_ID": "c" * 24},
        {"participantId": "A" * 32, "assignmentId": "B", "projectId": "C"},
        {"id": "123", "survey_code": "123"},
        {"test": "1", "cell": "x", "part": "block 1"},
        {"page": "1", "show": "x", "tests": "1"},
    ]
    form = {"token": "x" * 32, "reason": "x", "id": "x", "most": "1", "form_key": researcher.form_key}
    routes = [rule for rule in running.app.url_map.iter_rules() if "sign-out" not in rule.rule]
    routes += [rule for rule in routes if rule.rule == "/start"] * 8
    good = {"token": person.token, "name": person.session.participant}
    for _ in range(ROUNDS):
        rule = chance.choice(routes)
        parts = {name: chance.choice([good.get(name, "x"), chance.choice(TEXTS)]) for name in rule.arguments}
        _, path = rule.build({name: as_wsgi(part) for name, part in parts.items()})
        query = damaged(chance.choice(links), chance, TEXTS)
        fields = damaged(form | {"token": f"{chance.getrandbits(128):032x}"}, chance, TEXTS)
        reply = researcher.http.request(
            "POST" if "POST" in rule.methods else "GET",
            path,
            params=query if isinstance(query, dict) else quote(query),
            data=fields if isinstance(fields, dict) else {},
            headers={
                chance.choice(["Range", "Host", "If-None-Match", "Accept"]): quote(chance.choice(TEXTS))
            },
        )
        assert reply.status_code < 500, (path, query, fields)


def test_no_study_file_gets_a_traceback(tmp_path):
    chance, folder, endings = random.Random(0), make_quick_study(tmp_path / "study"), set()
    presets = [(SHIPPED / "presets" / f"{name}.toml").read_text(encoding="utf-8") for name in PRESET_MEDIA]
    files = [("study.toml", preset) for preset in presets]
    files += [
        (name, (folder / name).read_text()) for name in ("study.toml", "media/media.toml", "text/words.toml")
    ]
    files = [(folder / name, tomllib.loads(content)) for name, content in files]
    for _ in range(ROUNDS // 2):
        path, settings = chance.choice(files)
        if not isinstance(changed := damaged(settings, chance), dict):
            continue
        good, content = path.read_bytes(), tomlkit.dumps(changed).encode()
        path.write_bytes(scrambled(content, chance) if content and chance.random() < 0.1 else content)
        endings.add(phonadapt("check", folder).exit_code)
        path.write_bytes(good)
    assert endings == {0, 1}
