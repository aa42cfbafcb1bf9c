"""One crawl, many workers: the frontier in Redis."""
