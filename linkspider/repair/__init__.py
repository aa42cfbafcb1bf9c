"""Repairs the links in source files, using the findings of a report."""
