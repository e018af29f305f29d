"""Participants with no pauses save every trial of Experiment 1: to phonadapt, then to real psiTurk."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from benchmarks.serving.people import compact, crowd
from benchmarks.serving.rig import measured, served, study
from benchmarks.serving.wire import Connection
from tests.support.faults import wait_until
from tests.support.psiturk import QUIET, psiturk_bin
from tests.support.studies import free_port


async def ours(database, participants):
    with study(database) as (folder, processes), served(folder) as server:
        people = await crowd(server.port, participants)
        with measured(f"phonadapt, {database}", [server.process, *processes]) as waits:
            await asyncio.gather(*(person.play(waits, keep=True) for person in people))
    print(f"  request bodies, the most from one participant: {max(each.uploaded for each in people):,} bytes")
    return waits, [person.rows for person in people]


@contextmanager
def psiturk(workers):
    programs, port = psiturk_bin(), free_port()
    settings = os.environ | QUIET | {"PSITURK_PORT": str(port), "PSITURK_THREADS": str(workers)}

    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with tempfile.TemporaryDirectory() as scratch:
        options = {"env": settings, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([programs / "psiturk-setup-example"], cwd=scratch, check=True, **options)
        example = Path(scratch) / "psiturk-example"
        server = subprocess.Popen([programs / "psiturk-server"], cwd=example, process_group=0, **options)
        try:
            wait_until(listening)
            yield server, port
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


class PsiturkPerson(Connection):
    """Sends what psiturk.js sends for `recordTrialData(row); saveData()`: all of the data so far."""

    def __init__(self, port, number, rows):
        super().__init__(port)
        self.link = f"/exp?hitId=H&assignmentId=A{number}&workerId=W{number}&mode=live"
        self.id = f"W{number}:A{number}"
        wrapping = {"uniqueid": self.id, "dateTime": round(1000 * time.time())}
        self.trials = [
            compact(wrapping | {"current_trial": at, "trialdata": json.loads(row)})
            for at, row in enumerate(rows)
        ]

    async def request(self, *request):
        try:
            return await super().request(*request)
        except (ConnectionError, asyncio.IncompleteReadError):  # it closes idle connections; browsers resend
            self.close()
            self._reader = None
            return await super().request(*request)

    def body(self, count):
        start = compact({"id": self.id, "currenttrial": count, "questiondata": {}, "eventdata": []})[:-1]
        return b'%b,"data":[%b]}' % (start, b",".join(self.trials[:count]))

    async def play(self, waits):
        for count in range(1, len(self.trials) + 1):
            await self.timed(waits, "PUT", f"/sync/{self.id}", self.body(count))


async def theirs(rows, workers):
    with psiturk(workers) as (server, port):
        people = [PsiturkPerson(port, number, each) for number, each in enumerate(rows)]
        for person in people:
            await person.request("GET", person.link)
            person.close()
        with measured(f"psiTurk, sqlite, {workers} workers", [server]) as waits:
            await asyncio.gather(*(person.play(waits) for person in people))
    print(f"  request bodies, the most from one participant: {max(each.uploaded for each in people):,} bytes")
    return waits


@click.command(help=__doc__)
@click.option("--participants", default=100)
@click.option("--runs", default=3, help="Of phonadapt, on each database.")
@click.option("--workers", default=2, help="psiTurk's, best set to the number of cores. 0 leaves it out.")
def main(participants, runs, workers):
    results = {"sqlite": [], "postgresql": []}
    for _ in range(runs):
        for database, found in results.items():
            waits, rows = asyncio.run(ours(database, participants))
            found.append(waits)
    if workers:
        peer = asyncio.run(theirs(rows, workers))
        for database, found in results.items():
            print(
                f"{database}, at worst: {min(each.rate for each in found) / peer.rate:.1f} times psiTurk's "
                f"rate, 1/{peer.cpu_ms / max(each.cpu_ms for each in found):.1f} of its CPU"
            )


if __name__ == "__main__":
    main()
