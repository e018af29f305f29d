"""What stands before Flask in the server.

It receives each request whole, so that a slow connection holds no thread. And it commits good saves
itself, many at a time, since they are nearly all of the traffic. Any other request goes to Flask, and
so does a save that fails: saving twice is harmless, and Flask's route explains the refusal.
"""

import asyncio
import re
import string
from contextlib import AsyncExitStack, suppress
from typing import Any
from urllib.parse import quote_from_bytes

from a2wsgi import WSGIMiddleware
from flask import Flask
from pydantic import ValidationError

from phonadapt.store.recording import Postponed, Upload
from phonadapt.web.limits import MAX_REQUEST_BYTES, MAX_STRANGER_BYTES, Limits
from phonadapt.web.participant import Rows
from phonadapt.web.security import HEADERS
from phonadapt.web.site import Site

FLASK_THREADS = 24
LARGE_UPLOADS_AT_ONCE = 16
UPLOAD_SECONDS = 120
MAX_BATCH = 500
SAVE_HEADERS = [
    (name.lower().encode(), value.encode())
    for name, value in {**HEADERS, "Content-Type": "application/json"}.items()
]


class Front:
    """An ASGI application."""

    def __init__(self, app: Flask) -> None:
        served: Site = app.extensions["phonadapt"]
        self._limits: Limits = app.extensions["limits"]
        self._recorder = served.recorder
        self._save_path = re.compile(rf"(?:{re.escape(served.study.hosting.prefix)})?/s/([\w-]{{32}})/rows")
        self._flask = WSGIMiddleware(app, workers=FLASK_THREADS)  # type: ignore[arg-type]
        self._large_uploads = asyncio.Semaphore(LARGE_UPLOADS_AT_ONCE)
        self._waiting: list[tuple[Upload, asyncio.Future[int | Exception]]] = []
        self._committing: asyncio.Task[None] | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        declared = int(dict(scope["headers"]).get(b"content-length", 0))
        if declared > MAX_REQUEST_BYTES:
            return await self._to_flask(scope, b"", declared, send)  # which refuses it unread
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(UPLOAD_SECONDS):
                    body = await self._receive_whole(receive, held)
            except (TimeoutError, ConnectionError):
                return await _reply(send, 408, b'{"reason":"timeout","message":"The upload broke off."}')
            if (position := await self._save(scope, body)) is None:
                return await self._to_flask(scope, body, len(body), send)
        return await _reply(send, 200, b'{"position":%d}' % position)

    async def _receive_whole(self, receive: Any, held: AsyncExitStack) -> bytes:
        """Stops early at the limit. Large bodies take turns, which bounds their memory."""
        body, more, large = bytearray(), True, False
        while more and len(body) <= MAX_REQUEST_BYTES:
            if len(body) > MAX_STRANGER_BYTES and not large:
                large = True
                await held.enter_async_context(self._large_uploads)
            message = await receive()
            if message["type"] != "http.request":
                raise ConnectionError
            body += message["body"]
            more = message.get("more_body", False)
        return bytes(body)

    async def _save(self, scope: Any, body: bytes) -> int | None:
        """The position reached, once it is committed; None leaves the request to Flask."""
        path = self._save_path.fullmatch(scope["path"])
        if not path or scope["method"] != "POST" or len(body) > MAX_STRANGER_BYTES:
            return None
        if not self._limits.admit_call(path[1], len(body)):
            return None
        try:
            sent = Rows.model_validate_json(body)
        except ValidationError:
            return None
        committed: asyncio.Future[int | Exception] = asyncio.Future()
        self._waiting.append((Upload(path[1], sent.tab, sent.rows), committed))
        self._committing = self._committing or asyncio.create_task(self._commit())
        result = await committed
        return None if isinstance(result, Exception) else result

    async def _commit(self) -> None:
        """Flushing the disk is the slow part, so whatever queues up meanwhile shares the next commit."""
        while batch := self._waiting[:MAX_BATCH]:
            del self._waiting[:MAX_BATCH]
            results = await asyncio.to_thread(self._recorder.commit, [upload for upload, _ in batch])
            postponed = []
            for (upload, committed), result in zip(batch, results, strict=True):
                if isinstance(result, Postponed):
                    postponed.append((upload, committed))
                elif not committed.cancelled():
                    committed.set_result(result)
            self._waiting[:0] = postponed
        self._committing = None

    async def _to_flask(self, scope: Any, body: bytes, length: int, send: Any) -> None:
        async def receive() -> Any:
            return {"type": "http.request", "body": body}

        async def send_if_there(message: Any) -> None:
            with suppress(RuntimeError):  # the visitor has gone; Flask's thread must still finish
                await send(message)

        headers = [
            each for each in scope["headers"] if each[0] not in (b"content-length", b"transfer-encoding")
        ]
        headers.append((b"content-length", b"%d" % length))
        query = quote_from_bytes(scope["query_string"], safe=string.punctuation).encode()  # must be ASCII
        await self._flask(scope | {"headers": headers, "query_string": query}, receive, send_if_there)


async def _reply(send: Any, status: int, content: bytes) -> None:
    await send({"type": "http.response.start", "status": status, "headers": SAVE_HEADERS})
    await send({"type": "http.response.body", "body": content})
