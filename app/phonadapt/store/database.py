"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from phonadapt.store import tables
from phonadapt_analysis.errors import InputError

# The database is away, full or busy: the same request may work later.
OUTAGES = (OperationalError, InterfaceError, PoolTimeout)
# Without these, a database host that vanishes would hold up saving for a quarter of an hour.
POSTGRES_WAITS = {"connect_timeout": "10", "keepalives_idle": "15", "tcp_user_timeout": "30000"}


class Database:
    def __init__(self, url: str) -> None:
        try:
            # A file's name may hold ? and %, which mean something else in a URL.
            path = url.removeprefix("sqlite:///")
            address = make_url(url) if path == url else URL.create("sqlite", database=path)
        except (ArgumentError, ValueError) as error:
            raise InputError(
                "The database URL cannot be read; it looks like postgresql://user@host/name."
            ) from error
        self.is_sqlite = address.get_backend_name() == "sqlite"
        if not self.is_sqlite:
            if address.get_backend_name() not in ("postgres", "postgresql"):
                raise InputError(
                    f"The database must be SQLite or PostgreSQL, not {address.get_backend_name()}."
                )
            address = address.set(drivername="postgresql+psycopg", query={**POSTGRES_WAITS, **address.query})
        try:
            # Parameters stay out of error messages, because they hold answers and recruiters' ids.
            self.engine = create_engine(
                address, pool_size=8, max_overflow=8, pool_pre_ping=not self.is_sqlite, hide_parameters=True
            )
        except ImportError as error:
            raise InputError("PostgreSQL needs phonadapt's `postgres` extra.") from error
        # SQLite's own wait for a lock sleeps in long steps, so writers queue here instead.
        self._turn = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot, which blocks no writer."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends."""
        with self._turn, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @property
    def name(self) -> str:
        """For messages: the URL's user and query may hold a password."""
        url = self.engine.url
        return str(url.database) if self.is_sqlite else f"{url.database} on {url.host or 'this machine'}"

    @property
    def url_without_password(self) -> str:
        if self.is_sqlite:
            return f"sqlite:///{Path(self.name).resolve()}"
        url = self.engine.url.difference_update_query(["password", "sslpassword"])
        return URL.create(
            "postgresql", url.username, None, url.host, url.port, url.database, url.query
        ).render_as_string()

    def use_write_ahead_log(self) -> None:
        """Lets SQLite read while it writes. The file remembers it."""
        for tries_left in reversed(range(100 if self.is_sqlite else 0)):
            try:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                return
            except OperationalError as error:
                # Alone among statements, this one does not wait for another process's lock.
                if not tries_left or "locked" not in cause_of(error):
                    raise
                time.sleep(0.1)

    def checkpoint(self) -> None:
        """Fold SQLite's log into its file, so that the file alone is whole."""
        if self.is_sqlite:
            # Before SQLite 3.51.3, a checkpoint that races with a commit can lose it.
            with self._turn, self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()


def cause_of(error: Exception) -> str:
    """The driver's own first line. Later lines may quote stored values."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _configure_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # we say BEGIN ourselves
    for pragma in (
        "busy_timeout=30000",
        "journal_size_limit=67108864",  # the log grows during a long export; give the space back
        "synchronous=FULL",
        "fullfsync=ON",  # on macOS a plain flush stops at the disk's cache
        "foreign_keys=ON",
        "secure_delete=ON",
    ):
        connection.execute(f"PRAGMA {pragma}")


def lock_study(connection: Connection) -> None:
    """Hold off other enrolments and assignments, in every process, until this transaction ends."""
    connection.execute(select(tables.control.c.id).with_for_update())


def insert_new(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    """Insert the rows whose keys are not there yet; what is stored stands."""
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    if rows:
        connection.execute(insert(table).on_conflict_do_nothing(), rows)
