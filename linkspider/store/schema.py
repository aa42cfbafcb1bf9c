"""The database tables.

All times are seconds since 1970. A `site` column holds `Config.site_name`. A run is one check of one site.
`pages`, `links` and the tables with a `run_id` key hold a run's results and are pruned; the others outlast
the runs. Select a run's pages and links with `shared_rows.in_run`, since it reuses rows of earlier runs.
Some names, such as `faults` and `told`, are kept as first released; the comments say what they hold.
"""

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

from linkspider.store.columns import CodedTextColumn, CodedTextsColumn, Key, Text

# The Alembic revisions in `migrations`, oldest first. The tables below match the last one.
REVISIONS = tuple(f"{number:04}" for number in range(1, 14))

metadata = MetaData()
_NOT_ALIVE = text("state != 'alive'")
# A query uses a partial index only if it repeats the index's condition.
IS_PINNED = text("reason IN ('permalive', 'permadead', 'subscription')")
_LargeId = Integer().with_variant(BigInteger, "postgresql")

# One row for each run (`Run`). A run that is resumed keeps its row.
runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Key, nullable=False, index=True),
    Column("settings", JSON, nullable=False),  # without the secrets
    Column("started_at", Float, nullable=False),
    Column("finished_at", Float),
    Column("seconds", Float, nullable=False),  # time spent crawling, summed if it was resumed
    Column("ending", Text),  # a FinishReason; NULL while it runs, and if it was killed
    Column("message", CodedTextColumn, nullable=False),  # why it ended early or failed
    Column("notes", CodedTextsColumn, nullable=False),
    Column("broken", Integer),  # the number of broken links; NULL if it failed or wrote no report
    # The `extraction_settings_key` it ran under. NULL if it was resumed under a different one.
    Column("reading", Text),
    Column("login_digest", Text),  # see `Config.login_digest`; NULL if it was resumed under a different one
)

# The `Outcome` of each URL in a run. A URL is pending if a followed page links to it and it has no row here.
links = Table(
    "links",
    metadata,
    Column("id", _LargeId, primary_key=True),
    Column("site", Key, nullable=False),
    Column("run_id", Integer, nullable=False),  # the run that wrote the row
    Column("url", Key, nullable=False),
    Column("reason", Text, nullable=False),
    Column("status", Integer),
    Column("method", Text),  # NULL if no request was sent
    Column("final_url", Text),
    Column("redirects", Integer, nullable=False),
    Column("detail", CodedTextColumn, nullable=False),
    Column("asks_login", Boolean, nullable=False),  # it is a login page
    Column("offers_login", Boolean, nullable=False),  # it may be a login page
    Column("keeps_fragment", Boolean, nullable=False),  # no redirect set its own fragment
    # The URL was not due for a check, so the outcome was copied from the history.
    Column("recalled", Boolean, nullable=False, server_default=false()),
    Column("checked_at", Float),
    Index("ix_links_url", "site", "url", "run_id", unique=True),
    # For the search: a link that has always been pinned was never scanned, so it is not in `history`.
    # `postgres` gives PostgreSQL the same conditions. Naming that dialect here would import it at each start.
    Index("ix_links_pinned", "url", sqlite_where=IS_PINNED),
)

# The pages that a run parsed (`CrawledPage`). A page's links are packed into one value, because a row for
# each link would take fifty times as many rows.
pages = Table(
    "pages",
    metadata,
    Column("id", _LargeId, primary_key=True),
    Column("site", Key, nullable=False),
    Column("run_id", Integer, nullable=False),  # the run that wrote the row
    Column("url", Key, nullable=False),
    Column("kind", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("depth", Integer, nullable=False),
    Column("followed", Boolean, nullable=False),  # its links were checked, not only its anchors
    Column("scripted", Boolean, nullable=False),  # scripts build it, so any anchor may exist
    Column("refresh", Text),  # the target of a meta refresh
    Column("contacts", JSON, nullable=False),  # the mail addresses of its maintainer
    Column("anchors", LargeBinary, nullable=False),
    Column("links", LargeBinary, nullable=False),
    Column("dated", Float),  # the date that the page gives for itself
    Column("fingerprint", BigInteger),  # a checksum of the body
    # The cache validators are set only if a later run may reuse this row after a 304 response.
    Column("etag", Text),
    Column("last_modified", Text),
    Column("language", Text),  # the language that the page declares
    Column("reading", BigInteger),  # a checksum of the `extraction_settings_key` that it was read under
    Index("ix_pages_url", "site", "url", "run_id", unique=True),
)

# The rows of `pages` and `links` that a run found unchanged: one bit for each id, in blocks of ids.
reused_rows = Table(
    "reused_rows",
    metadata,
    Column("run_id", Integer, primary_key=True),
    Column("table_name", Key, primary_key=True),
    Column("block", BigInteger, primary_key=True),
    Column("bits", BigInteger, nullable=False),
)

# The `lastmod` that a site's sitemap gave for each page when it was read (`DatedPage`).
lastmods = Table(
    "lastmods",
    metadata,
    Column("site", Key, primary_key=True),
    Column("url", Key, primary_key=True),
    Column("lastmod", Text, nullable=False),  # as written
    Column("fingerprint", BigInteger, nullable=False),  # says which version in `pages` was read
)

# The latest page of each site that changed while its `lastmod` did not (`WrongLastmod`).
wrong_lastmods = Table(
    "wrong_lastmods",
    metadata,
    Column("site", Key, primary_key=True),
    Column("url", Text, nullable=False),
    Column("at", Float, nullable=False),
)

# The posts, menus and widgets that a run read from WordPress, packed into one list of `Source`s.
wordpress_sources = Table(
    "wordpress_sources",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("sources", LargeBinary, nullable=False),
)

# The log of a run's HTTP requests (`RequestLogEntry`).
requests = Table(
    "requests",
    metadata,
    Column("run_id", ForeignKey("runs.id"), nullable=False, index=True),
    Column("at", Float, nullable=False),
    Column("method", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("outcome", Text, nullable=False),
)

# Each URL's `LinkHealth` across all runs and sites. A scan is one recorded check of a URL.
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
    Column("scans", JSON, nullable=False),  # the recent `ScanRecord`s, oldest first
    Column("scanned_at", Float, nullable=False),  # the time of the last scan
    Column("outcome", JSON, nullable=False),  # the `Outcome` of the last scan
    # The index leaves out live links. They are the majority, and would slow the end of every run.
    Index("ix_history_state", "state", "url", sqlite_where=_NOT_ALIVE),
)

# States that a person has set for a URL or a domain (`Pin`). A pinned link is not requested.
pins = Table(
    "pins",
    metadata,
    Column("target", Key, primary_key=True),  # a URL or a host
    Column("reach", Text, nullable=False),  # a PinScope, which says what `target` is
    Column("state", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("at", Float, nullable=False),
    Column("why", Text, nullable=False),
)

# Findings that a person has declared fine (`Dismissal`). The link is still checked.
dismissals = Table(
    "dismissals",
    metadata,
    Column("site", Key, primary_key=True),
    Column("url", Key, primary_key=True),
    Column("page", Key, primary_key=True),  # empty for all pages
    Column("reason", Text, nullable=False),
    Column("new_title", Text, nullable=False),  # empty unless the reason is `content-changed`
    Column("who", Text, nullable=False),
    Column("why", Text, nullable=False),
    Column("at", Float, nullable=False),
    Column("ends_at", Float, nullable=False),
)

# The secret with which each site signs the links to its editors' pages.
signing_keys = Table(
    "signing_keys", metadata, Column("site", Key, primary_key=True), Column("secret", Text, nullable=False)
)

# Each site's broken links, tracked across its runs (`BrokenLink`), so that a report can say what is new and
# what was fixed.
faults = Table(
    "faults",
    metadata,
    Column("site", Key, primary_key=True),
    Column("url", Key, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("pages", JSON, nullable=False),  # the first few pages that link to it
    Column("first_seen", Float, nullable=False),
    Column("first_run", Integer, nullable=False),  # 0 if it may have been broken before it was first seen
    Column("mended_run", Integer),  # the run that found it fixed; NULL while it is broken
    Column("works", Boolean, nullable=False),  # it was fixed by working again, not by being removed
)

# Pending mails (`PendingMail`): written to a report folder, but not yet accepted by a mail server. Once one
# is accepted, its notifications move to `told`.
letters = Table(
    "letters",
    metadata,
    Column("message_id", Key, primary_key=True),
    Column("site", Key, nullable=False),
    Column("folder", Text, nullable=False),
    Column("written_at", Float, nullable=False),
    Column("tellings", JSON, nullable=False),  # its `Notification`s
)

# Sent notifications (`Notification`): which mail address was notified of which link on which page, and when.
told = Table(
    "told",
    metadata,
    Column("site", Key, primary_key=True),
    Column("address", Key, primary_key=True),
    Column("url", Key, primary_key=True),
    Column("page", Key, primary_key=True),
    Column("at", Float, nullable=False),
)

# The last result of looking up each URL in the web archives (`ArchiveLookup`).
snapshots = Table(
    "snapshots",
    metadata,
    Column("url", Key, primary_key=True),
    Column("result", Text, nullable=False),  # a LookupStatus
    Column("asked_at", Float, nullable=False),  # the time of the lookup
    Column("sources", Text, nullable=False),  # the archives that were queried
    Column("archive_url", Text),
    Column("captured_at", Float),
    Column("detail", CodedTextColumn, nullable=False),
)

# What each HTML page was when it was last read (`PageSummary`), by any run or in an archive.
# Here and in `moves`, `site` is empty unless the page was read with that site's credentials.
summaries = Table(
    "summaries",
    metadata,
    Column("url", Key, primary_key=True),
    Column("title", Text, nullable=False),
    Column("heading", Text, nullable=False),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("first_read", Float, nullable=False),
    Column("last_read", Float, nullable=False),
    Column("site", Key, primary_key=True),
    Column("may_be_notice", Boolean, nullable=False),  # it has the wording of an error page or a wall
)

# What each offsite link led to in earlier runs (`Baseline`, with its `PageContent`). Unlike a summary, it is
# stored under the link's own URL, wherever that redirects to.
baselines = Table(
    "baselines",
    metadata,
    Column("url", Key, primary_key=True),
    Column("title", Text, nullable=False),
    Column("heading", Text, nullable=False),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("links", LargeBinary, nullable=False),
    Column("language", Text, nullable=False),
    Column("sales_terms", Integer, nullable=False),
    Column("first_read", Float, nullable=False),
    Column("last_read", Float, nullable=False),
    Column("is_stable", Boolean, nullable=False),
    Column("may_rotate", Boolean, nullable=False),
    Column("changed_at", Float),  # NULL unless the link is `content-changed`
)

# The last search for each dead page (`MoveSearch`), with the page that it found (`FoundPage`).
moves = Table(
    "moves",
    metadata,
    Column("url", Key, primary_key=True),
    Column("searched_at", Float, nullable=False),
    Column("due_at", Float, nullable=False),
    Column("new_url", Text),  # NULL if nothing was found
    Column("title", Text, nullable=False),
    Column("is_confirmed", Boolean, nullable=False),
    Column("evidence", JSON, nullable=False),  # codes of `Evidence`
    Column("site", Key, primary_key=True),
)

# The bot's stored state for each wiki (`StoredWiki`).
wikis = Table(
    "wikis",
    metadata,
    Column("site", Key, primary_key=True),
    Column("options", JSON, nullable=False),  # these override the bot's flags and profile
    Column("is_on", Boolean, nullable=False),  # whether the bot may edit
    Column("cursor", JSON),  # a `WikiCursor`: where to resume
    Column("intent", JSON),  # the edit in progress, stored before it is sent
    Column("profile", JSON),  # the last run's profile, before `options` and `citations` are applied
    Column("citations", JSON),  # if set, these replace the profile's citation templates
)

# The hosts that a wiki's references mark as needing a subscription. Their links are not checked.
paywalls = Table(
    "paywalls", metadata, Column("site", Key, primary_key=True), Column("host", Key, primary_key=True)
)

# What the bot remembers about one link in one article.
wiki_links = Table(
    "wiki_links",
    metadata,
    Column("site", Key, primary_key=True),
    Column("title", Key, primary_key=True),
    Column("url", Key, primary_key=True),
    Column("entered", Float),  # when the link was added to the article
    Column("posted", Float),  # when the bot posted about it on the talk page
    # How many references to it the bot left marked as dead. If the article has fewer, that may be a revert.
    Column("marked_dead", Integer),
)

# What a wiki run did, or would do, to each article (`Edit`).
edits = Table(
    "edits",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("title", Key, primary_key=True),
    Column("url", Text, nullable=False),
    Column("fate", Text, nullable=False),  # an EditStatus
    Column("summary", Text, nullable=False),
    Column("notes", CodedTextsColumn, nullable=False),
    Column("pieces", JSON, nullable=False),  # the changes, as (preceding text, old text, new text)
    Column("diff", Text, nullable=False),
    Column("revision", _LargeId),
    Column("talk", JSON),  # the message for the article's talk page (`TalkPost`)
)

# Reports that the bot took a working link for dead, and the decisions on them (`Review`).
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
    Column("bot_revision", _LargeId),
    Column("undo_revision", _LargeId),
    Column("evidence", Text, nullable=False),  # the reason code from checking the link again
    Column("standing", Text, nullable=False),  # a ReviewStatus
    Column("reviewed_by", Text, nullable=False),
    Column("reviewed_at", Float),
    Column("undone", JSON),  # the lines of the reverted edit, before and after it
    # How it was accepted: for every site and wiki or only this wiki, and with a pin as alive or without.
    Column("everywhere", Boolean, nullable=False, server_default=false()),
    Column("pinned", Boolean, nullable=False, server_default=false()),
)

# The writes to WordPress posts (`PostEdit`). They may hold a post's only old text, and are not pruned.
post_edits = Table(
    "post_edits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Key, nullable=False),  # the URL of its wp-admin
    Column("at", Float, nullable=False),
    Column("batch", Integer, nullable=False),
    Column("is_batch_closed", Boolean, nullable=False),
    Column("is_undo", Boolean, nullable=False),
    Column("route", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("edit_url", Text, nullable=False),
    Column("old_text", Text, nullable=False),
    Column("new_text", Text, nullable=False),
    Column("state", Text, nullable=False),  # an EditState
    Column("modified_gmt", Text, nullable=False),
    Column("found_text", Text, nullable=False),
    Column("fields", JSON, nullable=False),
)

# The folder of each site's last report (`StoredReport`).
reports = Table(
    "reports",
    metadata,
    Column("site", Key, primary_key=True),
    Column("run_id", Integer, nullable=False),
    Column("folder", Text, nullable=False),
)

# The pages that link to each URL in a site's last report. A block packs them for a range of URLs that starts
# at `first_url`.
parents = Table(
    "parents",
    metadata,
    Column("site", Key, primary_key=True),
    Column("first_url", Key, primary_key=True),
    Column("block", LargeBinary, nullable=False),
)

# The console's user accounts (`Account`).
accounts = Table(
    "accounts",
    metadata,
    Column("name", Key, primary_key=True),
    Column("password_hash", Text, nullable=False),
    Column("is_admin", Boolean, nullable=False),
)

# The console's login sessions.
logins = Table(
    "logins",
    metadata,
    Column("token_hash", Key, primary_key=True),
    Column("name", Key, nullable=False),
    Column("ends_at", Float, nullable=False),
)

# The audit log of changes that people made (`AuditEntry`).
audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Float, nullable=False),
    Column("who", Text, nullable=False),
    Column("action", CodedTextColumn, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", CodedTextColumn, nullable=False),
)

# Create the foreign keys only in SQLite, which does not enforce them. In PostgreSQL, every row that any
# worker inserts would lock its run's row.
for _table in (requests, edits):
    for _constraint in _table.foreign_key_constraints:
        _constraint.ddl_if(dialect="sqlite")

# Alembic's own table. It is read and written directly, because importing Alembic is slow.
version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
