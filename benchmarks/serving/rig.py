"""A served copy of Experiment 1, and what it costs to serve."""

import os
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click
import numpy as np
import psutil

from tests.support.postgres import Postgres
from tests.support.studies import Server, make_study

PACE = 2  # seconds from one trial to the next, for a person
database_option = click.option("--database", type=click.Choice(["sqlite", "postgresql"]), default="sqlite")


@contextmanager
def study(database="sqlite"):
    """Gives the folder, and the processes of the database, if it has any."""
    with ExitStack() as stack:
        folder = make_study(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "study", "experiment1")
        os.environ.pop("PHONADAPT_DATABASE_URL", None)
        processes = []
        if database == "postgresql":
            postgres = stack.enter_context(Postgres())
            (folder / "data" / "database-url").write_text(postgres.new_database())
            processes.append(postgres.process)
        yield folder, processes


@contextmanager
def served(folder):
    server = Server(folder).start()
    try:
        yield server
    finally:
        server.kill()


def _each(processes, measure):
    total = 0
    for process in processes:
        root = psutil.Process(process.pid)
        for each in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += measure(each)
    return total


def cpu_seconds(processes):
    return _each(processes, lambda each: sum(each.cpu_times()[:4]))


def peak_mb(processes):
    """The sum of each process's highest resident size, so shared pages count twice."""

    def peak(each):
        status = Path(f"/proc/{each.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    return _each(processes, peak)


@contextmanager
def measured(name, processes):
    """Gives a list for the waits of saves, then prints their figures."""
    waits, began, cpu = Waits(), time.perf_counter(), cpu_seconds(processes)
    yield waits
    waits.rate = len(waits) / (time.perf_counter() - began)
    waits.cpu_ms = 1000 * (cpu_seconds(processes) - cpu) / len(waits)
    median, p99, worst = np.percentile(waits, [50, 99, 100])
    print(
        f"{name}: {len(waits):,} saves, {waits.rate:,.0f} a second, {waits.cpu_ms:.2f} ms of CPU each; "
        f"wait median {median:.1f} ms, p99 {p99:.1f}, worst {worst:.1f}",
        flush=True,
    )


class Waits(list):
    rate = cpu_ms = None
