"""Headers, limits and the public sub-path, applied to every request."""

import hmac
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Response, request

from phonadapt.recruiters.mturk import SITES
from phonadapt.study.hosting import rehearsal_key
from phonadapt.web.site import site

MAX_REQUEST_BYTES = 8_000_000
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via")

# Participants' pages may be framed, as recruiters do: with no cookie, a frame gains nothing.
# Browsers hold a form's redirects to form-action too, and MTurk redirects between its own hosts.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        f"base-uri 'none'; form-action 'self' {' '.join(SITES.values())} https://*.mturk.com"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def protect(app: Flask, prefix: str) -> None:
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    inner = app.wsgi_app

    @app.after_request
    def add_headers(response: Response) -> Response:
        present = set(response.headers.keys())
        response.headers.extend([header for header in HEADERS.items() if header[0] not in present])
        return response

    def under_prefix(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # Some proxies strip the sub-path and some pass it on.
        if (environ["PATH_INFO"] + "/").startswith(prefix + "/"):
            environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(prefix) or "/"
        environ["SCRIPT_NAME"] = prefix
        return inner(environ, start_response)

    if prefix:
        app.wsgi_app = under_prefix  # type: ignore[method-assign]


def may_run_tests(key: str) -> bool:
    """A tunnel or proxy makes a local server public, so a request that came through one needs the key."""
    name = request.host if request.host.endswith("]") else request.host.rsplit(":", 1)[0]
    direct = name in LOOPBACK_NAMES and not any(header in request.headers for header in PROXY_HEADERS)
    return (site().local and direct) or hmac.compare_digest(
        key.encode(), rehearsal_key(site().study.secret).encode()
    )
