"""Experiment 1 under the loads that a live study meets."""

import asyncio
import resource
import socket
import time

import click
import numpy as np

from benchmarks.serving.people import Person, after, compact, crowd
from benchmarks.serving.rig import PACE, database_option, measured, peak_mb, served, study
from benchmarks.serving.wire import head


async def real_pace(server, processes, participants, seconds):
    people = await crowd(server.port, participants, skip=520)
    until = after(seconds)
    with measured(f"{participants:,} at a real pace", processes) as waits:
        await asyncio.gather(*(person.play(waits, PACE, until) for person in people))
    print(f"  the server's peak memory: {peak_mb([server.process]):.0f} MB")


async def slow_visitors(server, processes, _participants, seconds):
    people = await crowd(server.port, 180, skip=200)
    savers, uploaders, downloaders = people[:100], people[100:140], people[140:]
    sizes = {
        name: len(await people[0].request("GET", f"{people[0].base}/media/{name}"))
        for name in people[0].downloads
    }
    until = after(seconds)

    async def upload(person):
        _, writer = await asyncio.open_connection("127.0.0.1", server.port)
        body = compact({"tab": person.tab, "rows": [await person.next_row()]}).ljust(10_000)
        writer.write(head("POST", f"{person.base}/rows", len(body)))
        for at in range(len(body)):
            await asyncio.sleep(0.5)
            writer.write(body[at : at + 1])
            if until():
                break
        writer.close()

    async def download(person):
        """Asks for the largest file again and again, and reads 2 kB a second."""
        await asyncio.sleep(person.rng.random())
        with socket.socket() as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.connect(("127.0.0.1", server.port))
            connection.sendall(head("GET", f"{person.base}/media/{max(sizes, key=sizes.get)}", 0) * 30)
            connection.setblocking(False)
            while not until():
                await asyncio.get_running_loop().sock_recv(connection, 1000)
                await asyncio.sleep(0.5)

    with measured("100 at a real pace, beside 40 slow uploads and 40 slow downloads", processes) as waits:
        saving = [person.play(waits, PACE, until) for person in savers]
        await asyncio.gather(*saving, *map(upload, uploaders), *map(download, downloaders))


async def arrivals(server, processes, _participants, _seconds):
    savers, took = await crowd(server.port, 100, skip=200), []

    async def arrive(number):
        await asyncio.sleep(number / 50)
        began, person = time.perf_counter(), Person(server.port, number)
        await person.arrive(f"workerId=W{number}&assignmentId=A{number}&hitId=H&{MTURK}", download=True)
        took.append(time.perf_counter() - began)

    with measured(
        "100 at a real pace, while 500 arrive in 10 s and load the scripts and media", processes
    ) as waits:
        saving = [person.play(waits, PACE, lambda: len(took) == 500) for person in savers]
        await asyncio.gather(*saving, *map(arrive, range(500)))
    print(f"  {len(took)} got in; link to first trial: median {np.median(took):.2f} s, worst {max(took):.2f}")
    print(f"  CPU for each arrival, the saves' included: {waits.cpu_ms * len(waits) / len(took):.1f} ms")


MTURK = "turkSubmitTo=https://www.mturk.com"  # only named in the link
LOADS = {"pace": real_pace, "slow": slow_visitors, "arrivals": arrivals}


@click.command(help=__doc__)
@click.argument("loads", nargs=-1, type=click.Choice(list(LOADS)))
@database_option
@click.option("--participants", default=2000, help="At a real pace.")
@click.option("--seconds", default=30)
def main(loads, database, participants, seconds):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for name in loads or LOADS:
        with study(database) as (folder, processes), served(folder) as server:
            asyncio.run(LOADS[name](server, [server.process, *processes], participants, seconds))


if __name__ == "__main__":
    main()
