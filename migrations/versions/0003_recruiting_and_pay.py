"""Launches, postings at recruiters, the pay promised to each person, and the ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "launches",
        sa.Column("mode", sa.Text(), primary_key=True),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("fee_points", sa.Integer(), nullable=False),
        sa.Column("minutes", sa.Integer(), nullable=False),
        sa.Column("marker", sa.Text()),
        sa.Column("agreed_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "postings",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("recruiter", sa.Text(), nullable=False),
        sa.Column("token", sa.Text()),
        sa.Column("remote", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("given_back", sa.Integer(), nullable=False),
    )
    op.create_table(
        "promises",
        sa.Column("session_id", sa.Integer(), sa.ForeignKey("sessions.id"), primary_key=True),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("reward", sa.Integer(), nullable=False),
        sa.Column("partial_pay", sa.Integer(), nullable=False),
    )
    op.create_table(
        "ledger",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("session_id", sa.Integer(), sa.ForeignKey("sessions.id"), nullable=False),
        sa.Column("identity_id", sa.Integer(), sa.ForeignKey("identities.id", ondelete="SET NULL")),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("cents", sa.Integer(), nullable=False),
        sa.Column("fee", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.UniqueConstraint("session_id", "name"),
    )
    watch = op.create_table(
        "watch",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("seen_at", sa.Double()),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("reserved", sa.Integer(), nullable=False),
    )
    op.bulk_insert(watch, [{"id": 1, "seen_at": None, "note": "", "reserved": 0}])
