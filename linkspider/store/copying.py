"""Copies all that one database holds into an empty one."""

from sqlalchemy import insert, select

from linkspider.errors import LinkspiderError
from linkspider.store import schema
from linkspider.store.database import Database

_COPY_BATCH_SIZE = 2000


def copy_database(source: Database, target: Database) -> dict[str, int]:
    """All or nothing, as the source stood at the start. Gives the number of rows in each table."""
    tables, counts = schema.metadata.sorted_tables, dict.fromkeys(schema.metadata.tables, 0)
    with source.transaction() as reading, target.exclusive_transaction() as writing:
        if used := [table.name for table in tables if writing.execute(select(table).limit(1)).first()]:
            raise LinkspiderError(
                f"db: {target.location} is not empty (it has {', '.join(used)}), and histories cannot be merged"
            )
        reading.exec_driver_sql("BEGIN")  # or SQLite would read each table at another time
        for table in tables:
            for rows in reading.execute(select(table)).mappings().partitions(_COPY_BATCH_SIZE):
                writing.execute(insert(table), list(map(dict, rows)))
                counts[table.name] += len(rows)
            if "id" in table.c:
                target.backend.sync_id_sequence(table)
        target.backend.analyze(tables)
    return counts
