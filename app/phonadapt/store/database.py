"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from sqlalchemy import Connection, Table, create_engine, event, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from phonadapt.store import tables
from phonadapt_analysis.errors import InputError


class Database:
    def __init__(self, url: str) -> None:
        try:
            address = make_url(url)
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
            address = address.set(drivername="postgresql+psycopg")
        try:
            # Parameters stay out of error messages, because they hold answers and recruiters' ids.
            self.engine = create_engine(address, pool_size=8, max_overflow=8, hide_parameters=True)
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

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # we say BEGIN ourselves
    for pragma in (
        "busy_timeout=30000",
        "journal_mode=WAL",
        "synchronous=FULL",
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
