"""The study that a database belongs to, endings that bind only one visit, and an index of cells."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("control", sa.Column("identity", sa.Text()))
    op.add_column("sessions", sa.Column("ended_only_for", sa.Text()))
    op.create_index("ix_sessions_cell", "sessions", ["cell"])
