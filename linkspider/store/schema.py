"""The tables."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

REVISION = "0001"

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False, index=True),
    Column("settings", JSON, nullable=False),  # without the secrets
    Column("started_at", Float, nullable=False),  # all times are seconds since 1970
    Column("finished_at", Float),
    Column("seconds", Float, nullable=False),  # spent crawling, over all its sittings
    Column("ending", Text),  # empty while it runs, and after a kill
    Column("message", Text, nullable=False),
    Column("notes", JSON, nullable=False),
)

# A URL that a followed page links to, and that has no row here, is pending.
links = Table(
    "links",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("url", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("status", Integer),
    Column("method", Text),
    Column("final_url", Text),
    Column("redirects", Integer, nullable=False),
    Column("detail", Text, nullable=False),
    Column("asks_login", Boolean, nullable=False),
    Column("offers_login", Boolean, nullable=False),
    Column("keeps_fragment", Boolean, nullable=False),
)

# The parents of every link. A page's links are one packed value: a row each would be fifty times the rows.
pages = Table(
    "pages",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("url", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("depth", Integer, nullable=False),
    Column("followed", Boolean, nullable=False),
    Column("scripted", Boolean, nullable=False),
    Column("refresh", Text),
    Column("contacts", JSON, nullable=False),
    Column("anchors", LargeBinary, nullable=False),
    Column("links", LargeBinary, nullable=False),
)

requests = Table(
    "requests",
    metadata,
    Column("run_id", ForeignKey("runs.id"), nullable=False, index=True),
    Column("at", Float, nullable=False),
    Column("method", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("outcome", Text, nullable=False),
)

# Alembic's own table, which we read and stamp without the cost of importing Alembic.
version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
