"""Decides what is requested when, and runs the checks. It is told the time and the answers."""
