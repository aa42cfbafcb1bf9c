"""The rules that turn responses and network errors into a verdict on a link.

Nothing here does I/O: a check yields the requests that it needs. Read `steps` first, which explains how, and
then `link_check`.
"""
