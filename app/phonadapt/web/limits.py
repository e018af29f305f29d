"""Limits on the size and rate of requests, well above real use. Both clients retry a 429."""

from flask import Flask, abort, request

from phonadapt.store.sessions import find
from phonadapt.web.rates import Allowance
from phonadapt.web.security import may_run_tests
from phonadapt.web.site import site

MAX_REQUEST_BYTES = 8_000_000
"""For a session's own calls, which may carry long typed answers."""
MAX_STRANGER_BYTES = 64_000
"""For a request with no session's token."""
SESSION_BURST, SESSION_PER_SECOND = 2500, 200
BYTES_PER_EXTRA_REQUEST = 4000
ENROLMENT_BURST, ENROLMENTS_PER_SECOND = 2000, 2


def enforce(app: Flask) -> None:
    app.config["MAX_CONTENT_LENGTH"] = MAX_STRANGER_BYTES
    by_session = Allowance(SESSION_BURST, SESSION_PER_SECOND)
    by_address = Allowance(ENROLMENT_BURST, ENROLMENTS_PER_SECOND)

    @app.before_request
    def check() -> None:
        if token := (request.view_args or {}).get("token"):
            if not by_session.spend(token[:64], 1 + _admit_body(token) // BYTES_PER_EXTRA_REQUEST):
                abort(429, site().edition().say("unavailable"))
        elif _enrols_a_person() and not by_address.spend(request.remote_addr):
            abort(429, site().edition().say("unavailable"))


def _admit_body(token: str) -> int:
    """The body's size. A large one is read only once its token is known to be good."""
    size = request.content_length
    if size is None and "Transfer-Encoding" not in request.headers:
        return 0
    if size is None or size > MAX_STRANGER_BYTES:
        with site().database.read() as connection:
            find(connection, token)
        request.max_content_length = MAX_REQUEST_BYTES
        return len(request.get_data())
    return size


def _enrols_a_person() -> bool:
    test_key = request.args.get("test")
    return request.endpoint == "entry.agree" and (test_key is None or not may_run_tests(test_key))
