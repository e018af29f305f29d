"""Open a study's database, at the schema of this release."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from alembic import command
from alembic.config import Config
from sqlalchemy.exc import DBAPIError

from phonadapt.store.database import Database
from phonadapt.study.folder import Study
from phonadapt_analysis.errors import InputError


def migrate(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", str(files("phonadapt.migrations")).replace("%", "%%"))
    with database.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


@contextmanager
def open_database(study: Study) -> Iterator[Database]:
    """For commands: a database that fails gives a plain message."""
    database = Database(study.database_url)
    try:
        migrate(database)
        yield database
    except DBAPIError as error:
        raise InputError(f"The database {database.engine.url} cannot be used: {error.orig}") from error
    finally:
        database.close()
