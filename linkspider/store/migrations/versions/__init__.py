"""One module per format of the database."""
