"""The database, in SQLite or PostgreSQL: its schema, its migrations and the queries on it."""
