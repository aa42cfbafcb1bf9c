"""Creates databases with the schema of an earlier release."""

from sqlalchemy import Column, MetaData, PrimaryKeyConstraint, Table, create_engine, text
from sqlalchemy.schema import CreateTable

from linkspider.store import schema
from linkspider.store.migrations import upgrade


def database_at(path, revision):
    """Create a database at `path`, migrated up to `revision`, and return the path."""
    engine = create_engine(f"sqlite:///{path}")
    with engine.begin() as connection:
        upgrade(connection, revision)
    engine.dispose()
    return path


def _key_by_run(table):
    """Return the statements that give `pages` or `links` the key and the columns of revision 0011."""
    columns = [
        Column(column.name, column.type, nullable=column.nullable)
        for column in schema.metadata.tables[table].c
        if column.name not in ("id", "site", "reading")
    ]
    names = ", ".join(column.name for column in columns)
    key = PrimaryKeyConstraint("run_id", "url", name=f"{table}_pkey")
    return [
        f"CREATE TABLE copied AS SELECT {names} FROM {table}",
        f"DROP TABLE {table}",
        CreateTable(Table(table, MetaData(), *columns, key)),
        f"INSERT INTO {table} SELECT * FROM copied",
        "DROP TABLE copied",
    ]


_DOWNGRADES = {
    "0012": ["ALTER TABLE runs DROP COLUMN login_digest"],
    "0011": [
        *(f"DROP TABLE {table}" for table in ("reused_rows", "lastmods", "wrong_lastmods")),
        *_key_by_run("pages"),
        *_key_by_run("links"),
        f"CREATE INDEX ix_links_pinned ON links (url) WHERE {schema.IS_PINNED}",
    ],
    "0010": ["DROP TABLE post_edits"],
    "0009": ["DROP TABLE wordpress_sources"],
    "0007": ["DROP TABLE dismissals", "DROP TABLE signing_keys", "ALTER TABLE pages DROP COLUMN language"],
    "0006": ["DROP TABLE summaries", "DROP TABLE baselines", "DROP TABLE moves"],
    "0005": [
        "ALTER TABLE edits DROP COLUMN talk",
        "ALTER TABLE wiki_links DROP COLUMN marked_dead",
        "ALTER TABLE reviews DROP COLUMN everywhere",
        "ALTER TABLE reviews DROP COLUMN pinned",
        "DROP INDEX ix_links_pinned",
    ],
}


def revert_to(terminal, revision):
    """Give the terminal's database the tables of an earlier revision, keeping their rows.

    On PostgreSQL, each release created them from its schema, with column types that no migration gives.
    """
    with terminal.database() as database, database.transaction() as connection:
        for target, statements in _DOWNGRADES.items():
            if target >= revision:
                for statement in statements:
                    connection.execute(text(statement) if isinstance(statement, str) else statement)
        connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{revision}'")
