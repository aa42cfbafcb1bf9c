"""The database: its schema, and what is written to and read from it."""
