"""What real Chromium uploads in one run of Experiment 1, counted on the wire in front of Caddy."""

import socket
import socketserver
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.serving.rig import served
from tests.support.browsers import launch_chromium
from tests.support.participant import Participant
from tests.support.proxies import certificate, proxy
from tests.support.studies import free_port, make_quick_study, phonadapt

GAPS = {"gap_ms": 40, "after_exposure_ms": 40}  # so that each trial has a request of its own
uploaded = []


class Counting(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.onward)) as onward:
            threading.Thread(target=pump, args=[onward, self.request, []], daemon=True).start()
            pump(self.request, onward, uploaded)


def pump(source, target, sizes):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while piece := source.recv(65536):
            sizes.append(len(piece))
            target.sendall(piece)


def main(scratch):
    relay = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Counting)
    relay.onward, relay.daemon_threads = free_port(), True
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    hosting, files, posts = {"public_url": f"https://lab.test:{relay.onward}"}, scratch / "files", []
    folder = make_quick_study(scratch / "study", "experiment1", timing=GAPS, hosting=hosting)
    with served(folder) as server, sync_playwright() as playwright:
        phonadapt("deploy", folder, "--out", files, "--port", server.port, *certificate(scratch))
        with proxy("caddy", files, relay.onward):
            context = launch_chromium(playwright, "--disable-quic").new_context(ignore_https_errors=True)
            context.on("request", lambda request: posts.append(request.post_data_buffer))
            person = Participant.arrive(context, f"https://lab.test:{relay.server_address[1]}/start")
            assert person.play()["outcome"] == "finished"
    bodies = [len(body) for body in posts if body]
    print(f"{len(bodies)} POSTs: {sum(bodies):,} bytes of bodies; {sum(uploaded):,} with HTTP/2 and TLS")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
