"""Everything that sends requests: the scheduler, the downloader and the download handler."""
