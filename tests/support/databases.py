"""Creates SQLite databases with the schema of an earlier release."""

from sqlalchemy import create_engine

from linkspider.store.migrations import upgrade


def database_at(path, revision):
    """Create a database at `path`, migrated up to `revision`, and return the path."""
    engine = create_engine(f"sqlite:///{path}")
    with engine.begin() as connection:
        upgrade(connection, revision)
    engine.dispose()
    return path
