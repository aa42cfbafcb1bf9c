"""Repairs the links in source files, from the findings of a report."""
