"""Translates Scrapy's standard settings to linkspider's.

linkspider does its own scheduling, retrying and redirecting, so Scrapy's components for those are off.
Their settings either set the matching linkspider setting, or give a warning that names what to use.
"""

from collections.abc import Mapping
from typing import NamedTuple

# Each Scrapy setting, and the linkspider setting that it sets.
EQUIVALENTS = {
    "USER_AGENT": "user_agent",
    "DOWNLOAD_DELAY": "min_delay",
    "DOWNLOAD_TIMEOUT": "timeout",
    "DOWNLOAD_MAXSIZE": "max_page_size",
    "CONCURRENT_REQUESTS": "concurrency",
    "CONCURRENT_REQUESTS_PER_DOMAIN": "site_concurrency",
    "RETRY_TIMES": "retries",
    "REDIRECT_MAX_TIMES": "max_redirects",
    "ROBOTSTXT_OBEY": "robots",
    "DEPTH_LIMIT": "max_depth",
    "URLLENGTH_LIMIT": "max_url_length",
    "CLOSESPIDER_TIMEOUT": "max_time",
    "CLOSESPIDER_ITEMCOUNT": "max_links",
}
# To Scrapy, 0 means no limit in these. linkspider then keeps its own default.
_ZERO_MEANS_UNSET = {
    "DOWNLOAD_MAXSIZE",
    "CONCURRENT_REQUESTS",
    "DEPTH_LIMIT",
    "URLLENGTH_LIMIT",
    "CLOSESPIDER_TIMEOUT",
    "CLOSESPIDER_ITEMCOUNT",
}

# Each Scrapy setting that has no effect, and what to do instead.
UNSUPPORTED = {
    "HTTPCACHE_ENABLED": (
        "a cached response would hide a link that has broken since. To save requests, use the settings"
        " conditional (on by default) and due_only"
    ),
    "AUTOTHROTTLE_ENABLED": (
        "linkspider always slows down when the site does. To set the pace, use DOWNLOAD_DELAY or the"
        " settings site_concurrency and host_delay"
    ),
    "DOWNLOAD_SLOTS": "use the setting host_delay, which takes a table of hosts",
    "JOBDIR": "every run is saved in the database. To continue one, use the setting resume",
    "HTTPAUTH_USER": "use the setting auth",
    "RETRY_ENABLED": "use RETRY_TIMES=0 or the setting retries",
    "RETRY_HTTP_CODES": "408, 429 and 5xx are retried. To set how often, use the setting retries",
    "REDIRECT_ENABLED": "a link is judged by where it leads. To limit that, use the setting max_redirects",
    "COOKIES_ENABLED": "cookies are always kept, as in a browser. To send one, use the setting cookie",
    "ROBOTSTXT_USER_AGENT": "robots.txt is read for 'linkspider'. To ignore it, use the setting robots",
}


class ScrapySettings(NamedTuple):
    """The values that a user gave to the Scrapy settings in `EQUIVALENTS`."""

    project: Mapping[str, object] = {}  # from settings.py or a spider's custom_settings
    command_line: Mapping[str, object] = {}  # from -s


NO_SCRAPY_SETTINGS = ScrapySettings()


def translate_scrapy_settings(settings: Mapping[str, object]) -> dict[str, tuple[object, str]]:
    """Return the linkspider settings that these Scrapy settings set, each with its value and its source."""
    return {
        EQUIVALENTS[name]: (value, name)
        for name, value in settings.items()
        if value is not None and not (name in _ZERO_MEANS_UNSET and str(value) in ("0", "0.0"))
    }
