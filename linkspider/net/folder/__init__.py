"""Checks a local folder as if it were a website."""
