"""A PostgreSQL that the tests start themselves, and the fixture that runs a test on both databases."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.programs import require
from tests.support.studies import free_port


def postgres_programs():
    """The folder with the server's programs, which Debian keeps off the PATH; or None."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Postgres:
    """A server of its own on loopback, for a `with` block. `settings` are those of postgresql.conf."""

    def __init__(self, **settings):
        self.port, self.process = free_port(), None
        self._programs = postgres_programs()
        self._settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        # PostgreSQL refuses to run as root, and nobody else can enter pytest's folders.
        self._account = {"user": "nobody"} if os.geteuid() == 0 else {}
        self.folder = Path(tempfile.mkdtemp(prefix="phonadapt-postgres-"))
        if self._account:
            shutil.chown(self.folder, "nobody")

    def __enter__(self):
        return self.create()

    def __exit__(self, *_):
        self.destroy()
        self.folder.rmdir()

    def create(self):
        options = ["--auth=trust", "--username=phonadapt", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [self._programs / "initdb", "data", "--wal-segsize=1", *options],
            cwd=self.folder,
            check=True,
            capture_output=True,
            **self._account,
        )
        return self.start()

    def destroy(self):
        self.crash()
        shutil.rmtree(self.folder / "data")
        (self.folder / "log").unlink()

    def start(self):
        import psycopg

        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [self._programs / "postgres", "-D", "data", f"--port={self.port}", *settings],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **self._account,
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                psycopg.connect(self.url("postgres")).close()
                return self
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise AssertionError(f"PostgreSQL did not start:\n{(self.folder / 'log').read_text()}")

    def crash(self):
        """Stop with no checkpoint, so that the next start recovers from the write-ahead log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, database):
        return f"postgresql://phonadapt@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty one."""
        import psycopg

        name = f"study_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


def require_postgres():
    require(postgres_programs(), "PostgreSQL")
    pytest.importorskip("psycopg")


@pytest.fixture(scope="session")
def postgres():
    """Shared by a worker's tests. One that stops the server starts its own."""
    require_postgres()
    with Postgres(fsync="off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def each_database(request, monkeypatch):
    """Runs the test on each database, and gives its name. On PostgreSQL that is one, for one study."""
    if request.param == "sqlite":
        monkeypatch.delenv("PHONADAPT_DATABASE_URL", raising=False)
    else:
        monkeypatch.setenv("PHONADAPT_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    return request.param
