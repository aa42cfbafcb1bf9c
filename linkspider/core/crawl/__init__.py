"""Decides which URL is requested when, and runs the link checks.

This package does no I/O. A spider gives it a clock, takes requests from it and passes the responses back.
"""
