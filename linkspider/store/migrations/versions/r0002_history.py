"""Add the tables that outlast a run: link health, pins, broken links, mails and archive snapshots."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, Integer, Text, false

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", Column("broken", Integer))
    op.add_column("links", Column("recalled", Boolean, nullable=False, server_default=false()))
    op.add_column("links", Column("checked_at", Float))
    op.add_column("pages", Column("dated", Float))
    op.create_table(
        "history",
        Column("url", Text, primary_key=True),
        Column("state", Text, nullable=False),
        *(Column(name, Float) for name in ("since", "last_good")),
        Column("failures", Integer, nullable=False),
        *(Column(name, Float, nullable=False) for name in ("first_failure", "last_counted", "scanned_at")),
        Column("needs_body", Boolean, nullable=False),
        *(Column(name, JSON, nullable=False) for name in ("scans", "outcome")),
    )
    op.create_table(
        "pins",
        Column("target", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("reach", "state", "who", "why")),
        Column("at", Float, nullable=False),
    )
    op.create_table(
        "faults",
        *(Column(name, Text, primary_key=True) for name in ("site", "url")),
        Column("reason", Text, nullable=False),
        Column("pages", JSON, nullable=False),
        Column("first_seen", Float, nullable=False),
        Column("first_run", Integer, nullable=False),
        Column("mended_run", Integer),
        Column("works", Boolean, nullable=False),
    )
    op.create_table(
        "letters",
        Column("message_id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("site", "folder")),
        Column("written_at", Float, nullable=False),
        Column("tellings", JSON, nullable=False),
    )
    op.create_table(
        "told",
        *(Column(name, Text, primary_key=True) for name in ("site", "address", "url", "page")),
        Column("at", Float, nullable=False),
    )
    op.create_table(
        "snapshots",
        Column("url", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("result", "sources", "detail")),
        Column("asked_at", Float, nullable=False),
        Column("archive_url", Text),
        Column("captured_at", Float),
    )
