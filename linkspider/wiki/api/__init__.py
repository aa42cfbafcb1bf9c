"""A client for MediaWiki's API. It does no I/O itself: requests go through a fetch function."""
