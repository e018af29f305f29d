"""The least HTTP client, since the load shares its cores with the server that it measures."""

import asyncio
import re
import time

LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Connection:
    """One participant's kept-alive connection to a port on loopback."""

    def __init__(self, port):
        self.port, self.uploaded = port, 0
        self._reader = self._writer = None

    async def request(self, method, path, body=b"", kind="application/json"):
        """The reply's body. Anything but success ends the benchmark."""
        if self._reader is None or self._reader.at_eof():
            self.close()
            self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self.port)
        self._writer.write(head(method, path, len(body), kind) + body)
        self.uploaded += len(body)
        reply = await self._reader.readuntil(b"\r\n\r\n")
        content = await self._reader.readexactly(int(LENGTH.search(reply)[1]))
        if int(reply[9:12]) >= 400:
            raise RuntimeError(f"{method} got {reply[9:12].decode()}: {content[:300]}")
        return content

    async def timed(self, waits, *request):
        began = time.perf_counter()
        content = await self.request(*request)
        waits.append(1000 * (time.perf_counter() - began))
        return content

    def close(self):
        if self._writer:
            self._writer.close()


def head(method, path, length, kind="application/json"):
    lines = f"Host: 127.0.0.1\r\nContent-Type: {kind}\r\nContent-Length: {length}"
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n\r\n".encode()
