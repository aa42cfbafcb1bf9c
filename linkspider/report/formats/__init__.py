"""One module per output. All the words that people read about a run are here."""
