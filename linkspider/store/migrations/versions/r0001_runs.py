"""Create the tables for runs and their links, pages and requests."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        Column("id", Integer, primary_key=True),
        Column("site", Text, nullable=False, index=True),
        Column("settings", JSON, nullable=False),
        Column("started_at", Float, nullable=False),
        Column("finished_at", Float),
        Column("seconds", Float, nullable=False),
        Column("ending", Text),
        Column("message", Text, nullable=False),
        Column("notes", JSON, nullable=False),
    )
    op.create_table(
        "links",
        Column("run_id", Integer, ForeignKey("runs.id"), primary_key=True),
        Column("url", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("reason", "detail")),
        Column("status", Integer),
        *(Column(name, Text) for name in ("method", "final_url")),
        Column("redirects", Integer, nullable=False),
        *(Column(name, Boolean, nullable=False) for name in ("asks_login", "offers_login", "keeps_fragment")),
    )
    op.create_table(
        "pages",
        Column("run_id", Integer, ForeignKey("runs.id"), primary_key=True),
        Column("url", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("kind", "title")),
        Column("depth", Integer, nullable=False),
        *(Column(name, Boolean, nullable=False) for name in ("followed", "scripted")),
        Column("refresh", Text),
        Column("contacts", JSON, nullable=False),
        *(Column(name, LargeBinary, nullable=False) for name in ("anchors", "links")),
    )
    op.create_table(
        "requests",
        Column("run_id", Integer, ForeignKey("runs.id"), nullable=False, index=True),
        Column("at", Float, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("method", "url", "outcome")),
    )
