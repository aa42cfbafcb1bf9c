"""Add the tables for wikis: their settings, edits and reviews."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, ForeignKey, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "wikis",
        Column("site", Text, primary_key=True),
        Column("options", JSON, nullable=False),
        Column("is_on", Boolean, nullable=False),
        Column("cursor", JSON),
        Column("intent", JSON),
    )
    op.create_table("paywalls", *(Column(name, Text, primary_key=True) for name in ("site", "host")))
    op.create_table(
        "wiki_links",
        *(Column(name, Text, primary_key=True) for name in ("site", "title", "url")),
        *(Column(name, Float) for name in ("entered", "posted")),
    )
    op.create_table(
        "edits",
        Column("run_id", Integer, ForeignKey("runs.id"), primary_key=True),
        Column("title", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("url", "fate", "summary", "diff")),
        *(Column(name, JSON, nullable=False) for name in ("notes", "pieces")),
        Column("revision", Integer),
    )
    op.create_table(
        "reviews",
        Column("id", Integer, primary_key=True),
        Column("url", Text, nullable=False, index=True),
        *(Column(name, Text, nullable=False) for name in ("site", "user", "comment", "title", "evidence")),
        *(Column(name, Text, nullable=False) for name in ("standing", "reviewed_by")),
        *(Column(name, Integer) for name in ("bot_revision", "undo_revision")),
        Column("filed_at", Float, nullable=False),
        Column("reviewed_at", Float),
    )
