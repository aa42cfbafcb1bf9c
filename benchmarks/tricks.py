"""Runs linkspider with one of its tricks for speed switched off: `python tricks.py NAME check ...`."""

import sys
from importlib import import_module

from linkspider.cli import main

# Each trick, and the attribute whose new value does without it.
TRICKS: dict[str, tuple[str, str, object]] = {
    "the-second-process": ("linkspider.net.parser", "_BYTES_BEFORE_STARTING", float("inf")),
    "waiting-for-small-pages": ("linkspider.net.parser", "_MIN_LOCAL_PAGE_SIZE", 0),
    "skipping-empty-output": ("linkspider.spiders.base", "skip_empty_output", lambda _: None),
    "its-own-downloader": (
        "linkspider.config.spider_settings",
        "DOWNLOADER",
        "scrapy.core.downloader.Downloader",
    ),
    "rare-garbage-collection": ("gc", "set_threshold", lambda *_: None),
}
# These save no CPU time. They move work to a core that would be idle.
USING_THE_SECOND_CORE = ("the-second-process", "waiting-for-small-pages")

if __name__ == "__main__":
    module, name, value = TRICKS[sys.argv[1]]
    getattr(import_module(module), name)  # it must still exist
    setattr(import_module(module), name, value)
    if name == "DOWNLOADER":
        import_module("scrapy.settings.default_settings").CONCURRENT_REQUESTS_PER_DOMAIN = 1000
        import_module("scrapy.settings.default_settings").CONCURRENT_REQUESTS = 0
    sys.exit(main(sys.argv[2:]))
