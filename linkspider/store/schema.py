"""The tables."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    false,
    text,
)

from linkspider.store.columns import Key, Text

REVISIONS = ("0001", "0002", "0003", "0004", "0005")  # as in `migrations`; the tables below are the last

metadata = MetaData()
_NOT_ALIVE = text("state != 'alive'")
_WikiRevision = Integer().with_variant(BigInteger, "postgresql")

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Key, nullable=False, index=True),
    Column("settings", JSON, nullable=False),  # without the secrets
    Column("started_at", Float, nullable=False),  # all times are seconds since 1970
    Column("finished_at", Float),
    Column("seconds", Float, nullable=False),  # spent crawling, over all its sittings
    Column("ending", Text),  # empty while it runs, and after a kill
    Column("message", Text, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("broken", Integer),  # empty unless it ended in a report and did not fail
    Column("reading", Text),  # what shaped the reading of its pages; empty if that changed between sittings
)

# A URL that a followed page links to, and that has no row here, is pending.
links = Table(
    "links",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("url", Key, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("status", Integer),
    Column("method", Text),
    Column("final_url", Text),
    Column("redirects", Integer, nullable=False),
    Column("detail", Text, nullable=False),
    Column("asks_login", Boolean, nullable=False),
    Column("offers_login", Boolean, nullable=False),
    Column("keeps_fragment", Boolean, nullable=False),
    Column("recalled", Boolean, nullable=False, server_default=false()),
    Column("checked_at", Float),
)

# The parents of every link. A page's links are one packed value: a row each would be fifty times the rows.
pages = Table(
    "pages",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("url", Key, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("depth", Integer, nullable=False),
    Column("followed", Boolean, nullable=False),
    Column("scripted", Boolean, nullable=False),
    Column("refresh", Text),
    Column("contacts", JSON, nullable=False),
    Column("anchors", LargeBinary, nullable=False),
    Column("links", LargeBinary, nullable=False),
    Column("dated", Float),
    Column("fingerprint", BigInteger),
    # Set only if the next run may take this row for the page, when the server says that it is unchanged.
    Column("etag", Text),
    Column("last_modified", Text),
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

# The tables below outlast the runs. Their columns are the fields of Health, Pin, Fault and their like.
history = Table(
    "history",
    metadata,
    Column("url", Key, primary_key=True),
    Column("state", Text, nullable=False),
    Column("since", Float),
    Column("last_good", Float),
    Column("failures", Integer, nullable=False),
    Column("first_failure", Float, nullable=False),
    Column("last_counted", Float, nullable=False),
    Column("needs_body", Boolean, nullable=False),
    Column("scans", JSON, nullable=False),
    Column("scanned_at", Float, nullable=False),
    Column("outcome", JSON, nullable=False),
    # Most links are alive, and would only slow every run's end.
    Index("ix_history_state", "state", "url", sqlite_where=_NOT_ALIVE, postgresql_where=_NOT_ALIVE),
)

pins = Table(
    "pins",
    metadata,
    Column("target", Key, primary_key=True),
    Column("reach", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("at", Float, nullable=False),
    Column("why", Text, nullable=False),
)

faults = Table(
    "faults",
    metadata,
    Column("site", Key, primary_key=True),
    Column("url", Key, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("pages", JSON, nullable=False),
    Column("first_seen", Float, nullable=False),
    Column("first_run", Integer, nullable=False),
    Column("mended_run", Integer),
    Column("works", Boolean, nullable=False),
)

# Mails that were written and that no server has accepted yet. Once one has, its findings move to `told`.
letters = Table(
    "letters",
    metadata,
    Column("message_id", Key, primary_key=True),
    Column("site", Key, nullable=False),
    Column("folder", Text, nullable=False),
    Column("written_at", Float, nullable=False),
    Column("tellings", JSON, nullable=False),
)

told = Table(
    "told",
    metadata,
    Column("site", Key, primary_key=True),
    Column("address", Key, primary_key=True),
    Column("url", Key, primary_key=True),
    Column("page", Key, primary_key=True),
    Column("at", Float, nullable=False),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("url", Key, primary_key=True),
    Column("result", Text, nullable=False),
    Column("asked_at", Float, nullable=False),
    Column("sources", Text, nullable=False),
    Column("archive_url", Text),
    Column("captured_at", Float),
    Column("detail", Text, nullable=False),
)

wikis = Table(
    "wikis",
    metadata,
    Column("site", Key, primary_key=True),
    Column("options", JSON, nullable=False),
    Column("is_on", Boolean, nullable=False),
    Column("cursor", JSON),
    Column("intent", JSON),
    Column("profile", JSON),  # as its last run had it, before what is stored here
    Column("citations", JSON),  # if set, in place of the profile's
)

paywalls = Table(
    "paywalls", metadata, Column("site", Key, primary_key=True), Column("host", Key, primary_key=True)
)

wiki_links = Table(
    "wiki_links",
    metadata,
    Column("site", Key, primary_key=True),
    Column("title", Key, primary_key=True),
    Column("url", Key, primary_key=True),
    Column("entered", Float),
    Column("posted", Float),
)

edits = Table(
    "edits",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("title", Key, primary_key=True),
    Column("url", Text, nullable=False),
    Column("fate", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("pieces", JSON, nullable=False),
    Column("diff", Text, nullable=False),
    Column("revision", _WikiRevision),
)

reviews = Table(
    "reviews",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Key, nullable=False),
    Column("url", Key, nullable=False, index=True),
    Column("user", Text, nullable=False),
    Column("filed_at", Float, nullable=False),
    Column("comment", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("bot_revision", _WikiRevision),
    Column("undo_revision", _WikiRevision),
    Column("evidence", Text, nullable=False),
    Column("standing", Text, nullable=False),
    Column("reviewed_by", Text, nullable=False),
    Column("reviewed_at", Float),
    Column("undone", JSON),
)

reports = Table(
    "reports",
    metadata,
    Column("site", Key, primary_key=True),
    Column("run_id", Integer, nullable=False),
    Column("folder", Text, nullable=False),
)

# Of each site's last report. A packed block holds the parents of a stretch of URLs.
parents = Table(
    "parents",
    metadata,
    Column("site", Key, primary_key=True),
    Column("first_url", Key, primary_key=True),
    Column("block", LargeBinary, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", Key, primary_key=True),
    Column("password_hash", Text, nullable=False),
    Column("is_admin", Boolean, nullable=False),
)

logins = Table(
    "logins",
    metadata,
    Column("token_hash", Key, primary_key=True),
    Column("name", Key, nullable=False),
    Column("ends_at", Float, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Float, nullable=False),
    Column("who", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", Text, nullable=False),
)

# SQLite does not enforce these. In PostgreSQL, every row of every worker would lock its run's.
for _table in (links, pages, requests, edits):
    for _constraint in _table.foreign_key_constraints:
        _constraint.ddl_if(dialect="sqlite")

# Alembic's own table, which we read and stamp without the cost of importing Alembic.
version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
