"""Finds the positions of link targets in HTML, Markdown and reStructuredText source files."""
