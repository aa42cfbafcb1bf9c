"""Builds a `Report` from a run's stored results, and writes it as files, mails and terminal output."""
