"""A backup is a ZIP file of a study folder, its database a SQLite file whichever kind it came from."""

import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Connection, MetaData, Table, delete, event, func, insert, inspect, select, update

from phonadapt.store.database import Database
from phonadapt.store.launches import set_paused
from phonadapt.store.ownership import require_own
from phonadapt.store.recruiting_tables import launches
from phonadapt.store.schema import lock_schema, revision_of, upgrade
from phonadapt.study.folder import DATABASE_FILE, IDENTITY_FILE, STUDY_FILE, Study
from phonadapt_analysis.errors import InputError

# Not data/database-url: a restored copy must not open the database that it was copied from.
KEPT = (
    STUDY_FILE,
    ".gitignore",
    IDENTITY_FILE,
    "data/secret",
    "data/past_workers.txt",
    "text/**/*",
    "media/**/*",
    "templates/**/*",
)
ROWS_AT_A_TIME = 2000


def backup_path(study: Study, suffix: str = "") -> Path:
    folder = study.data_folder / "backups"
    folder.mkdir(exist_ok=True)
    return folder / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}Z{suffix}.zip"


def back_up(study: Study, database: Database, out: Path) -> None:
    """One moment of a study, which may be running. `out` appears only when it is whole."""
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".unfinished-") as scratch:
        snapshot, unfinished = Path(scratch) / "study.db", Path(scratch) / "backup.zip"
        _snapshot(study, database, snapshot)
        unfinished.touch(mode=0o600)  # it holds the secret and recruiters' ids
        with zipfile.ZipFile(
            unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            archive.write(snapshot, DATABASE_FILE)
            for path in sorted(path for pattern in KEPT for path in study.folder.glob(pattern)):
                archive.write(path, path.relative_to(study.folder))
        unfinished.replace(out)


def restore(backup: Path, folder: Path, database: Database | None) -> bool:
    """Make a new study folder, with its rows in `database` if one is given. Nothing is overwritten.

    Returns whether recruiting was paused.
    """
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Restore to a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
        unpacked = Path(scratch)
        _unpack(backup, unpacked)
        with closing(Database(f"sqlite:///{unpacked / DATABASE_FILE}")) as source, source.write() as rows:
            revision_of(rows)
            paused = _stop_spending(rows)
            if database:
                _copy(rows, database)
        if database:
            for path in unpacked.glob(f"{DATABASE_FILE}*"):
                path.unlink()
        for path in list(unpacked.iterdir()):
            shutil.move(path, folder)
    return paused


def _stop_spending(connection: Connection) -> bool:
    """A copy's counts are out of date, and the original may still be running, so it must be launched anew."""
    if not inspect(connection).has_table(launches.name):
        return False
    agreed = connection.execute(select(launches.c.mode, launches.c.settings)).all()
    for mode, settings in agreed:
        by_hand = settings | {"pay_automatically": False}
        connection.execute(update(launches).where(launches.c.mode == mode).values(settings=by_hand))
    if agreed:
        set_paused(connection, True, "Paused, because it was restored from a backup.")
    return bool(agreed)


def _unpack(backup: Path, folder: Path) -> None:
    (folder / "data").mkdir(mode=0o700)
    try:
        with zipfile.ZipFile(backup) as archive:
            if not {STUDY_FILE, DATABASE_FILE} <= set(archive.namelist()):
                raise InputError(f"{backup} is not a phonadapt backup.")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{backup} is damaged, or is not a phonadapt backup: {error}.") from error


def _snapshot(study: Study, database: Database, path: Path) -> None:
    with database.read() as connection:
        if revision_of(connection) is None:
            raise InputError(f"There is nothing to back up: the database {database.name} is empty.")
        require_own(connection, database, study)
        if not database.is_sqlite:
            with closing(Database(f"sqlite:///{path}")) as copy:
                _copy(connection, copy)
            return
        source: Any = connection.connection.driver_connection
        try:
            with closing(sqlite3.connect(path)) as file:
                source.backup(file)
        except sqlite3.Error as error:
            raise InputError(f"The backup could not be written: {error}.") from error


def _copy(source: Connection, database: Database) -> None:
    """Fill an empty database, in one transaction, with the source's tables in the source's format."""
    with database.write() as target:
        lock_schema(target)
        if inspect(target).get_table_names():
            raise InputError(f"The database {database.name} is not empty. Restore to a new database.")
        upgrade(target, revision_of(source) or "base")
        ours, theirs = _tables(target), {table.name: table for table in _tables(source)}
        for table in reversed(ours):
            target.execute(delete(table))  # the rows that migrations put in
        for table in ours:
            query = select(theirs[table.name]).order_by(*theirs[table.name].primary_key)
            # A media row is a whole file, so few are held at once.
            size = 1 if table.name == "media" else ROWS_AT_A_TIME
            for rows in source.execute(query.execution_options(yield_per=size)).mappings().partitions():
                target.execute(insert(table), [dict(row) for row in rows])
            if not database.is_sqlite and (key := table.autoincrement_column) is not None:
                counter = func.pg_get_serial_sequence(table.name, key.name)
                target.execute(select(func.setval(counter, func.max(key))))


def _tables(connection: Connection) -> list[Table]:
    """As they stand, since they may be an earlier release's; each after those that it refers to."""
    metadata = MetaData()

    @event.listens_for(metadata, "column_reflect")
    def keep_nulls(_inspector: Any, _table: Table, column: dict[str, Any]) -> None:
        if isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=True)

    metadata.reflect(connection)
    return metadata.sorted_tables
