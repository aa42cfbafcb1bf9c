"""The Scrapy signals that linkspider's spiders send to its other components. They have no arguments."""

# The crawl has used the response to one of its requests, or the error that came in its place.
response_handled = object()

# The crawl has stopped, and its requests in flight are no longer wanted.
crawl_halted = object()
