"""The Scrapy settings that linkspider's own spiders need, and how they combine with a user's.

linkspider's components go into Scrapy's `*_BASE` settings. Scrapy merges those with the user's
`ITEM_PIPELINES`, `DOWNLOADER_MIDDLEWARES` and so on, whether these come from settings.py or from `-s`.
"""

import logging
from typing import cast

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings, default_settings
from scrapy.utils.misc import load_object

from linkspider.config.scrapy_settings import EQUIVALENTS, UNSUPPORTED, ScrapySettings
from linkspider.errors import SettingsError

logger = logging.getLogger(__name__)

# A link check cannot work without these. A user may replace one with a subclass of it.
SCHEDULER = "linkspider.net.scheduler.Scheduler"
DOWNLOADER = "linkspider.net.downloader.Downloader"
ITEM_PROCESSOR = "linkspider.pipelines.manager.PipelineManager"
DOWNLOAD_HANDLERS = dict.fromkeys(("http", "https"), "linkspider.net.handler.DownloadHandler")

# Redirects, retries and error statuses decide a link's verdict, and Scrapy's middlewares would hide them.
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
DOWNLOADER_MIDDLEWARES_BASE = {
    "linkspider.middlewares.HeadersMiddleware": 500,  # where Scrapy sets the User-Agent
    "linkspider.middlewares.ConditionalRequestMiddleware": 510,
    "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware": 750,
}
DOWNLOAD_HANDLERS_BASE: dict[str, str] = {}
EXTENSIONS_BASE = {
    "scrapy.extensions.corestats.CoreStats": 0,
    "scrapy.extensions.logcount.LogCount": 0,
    "scrapy.extensions.logstats.LogStats": 0,
    "scrapy.extensions.memusage.MemoryUsage": 0,
    "scrapy.extensions.feedexport.FeedExporter": 0,
    "linkspider.extensions.CloseSpiderExtension": 0,
}
FEED_EXPORTERS_BASE = default_settings.FEED_EXPORTERS_BASE | {
    "csv": "linkspider.exporters.SafeCsvItemExporter"
}

# Defaults that differ from Scrapy's. A user's value wins.
CONCURRENT_ITEMS = 1  # Scrapy's default starts a hundred tasks for every response
WARN_ON_GENERATOR_RETURN_VALUE = False  # that check reads the source of a callback for every response
LOG_LEVEL = "INFO"

# A user's value cannot be overridden at the priority "spider" if it came from -s.
_HIGHEST_PRIORITY = "cmdline"


class EmbeddedCrawler(Crawler):
    """A crawler that leaves logging as it is. Scrapy's would replace the log handler of the process."""

    def _update_root_log_handler(self) -> None:
        pass


def apply_spider_settings(settings: BaseSettings) -> None:
    """Add linkspider's components and defaults to a crawler's settings."""
    defaults = {
        "CONCURRENT_ITEMS": CONCURRENT_ITEMS,
        "WARN_ON_GENERATOR_RETURN_VALUE": WARN_ON_GENERATOR_RETURN_VALUE,
        "LOG_LEVEL": LOG_LEVEL,
    }
    components = {
        "SPIDER_MIDDLEWARES_BASE": SPIDER_MIDDLEWARES_BASE,
        "DOWNLOADER_MIDDLEWARES_BASE": DOWNLOADER_MIDDLEWARES_BASE,
        "DOWNLOAD_HANDLERS_BASE": DOWNLOAD_HANDLERS_BASE,
        "EXTENSIONS_BASE": EXTENSIONS_BASE,
        "FEED_EXPORTERS_BASE": FEED_EXPORTERS_BASE,
    }
    settings.setdict(defaults, "default")
    settings.setdict(components, "spider")
    given = _with_addons(settings)
    required = {"SCHEDULER": SCHEDULER, "DOWNLOADER": DOWNLOADER, "ITEM_PROCESSOR": ITEM_PROCESSOR}
    for name, path in required.items():
        settings.set(name, _choose_component(given, name, path, name), _HIGHEST_PRIORITY)
    for scheme, path in DOWNLOAD_HANDLERS.items():
        handler = _choose_component(
            given["DOWNLOAD_HANDLERS"], scheme, path, f"DOWNLOAD_HANDLERS[{scheme!r}]"
        )
        settings["DOWNLOAD_HANDLERS"].set(scheme, handler, _HIGHEST_PRIORITY)


def is_set_by_user(settings: BaseSettings, name: str) -> bool:
    """Return True if a setting has a value from anywhere but the defaults."""
    return (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["default"]


def read_scrapy_settings(settings: BaseSettings) -> ScrapySettings:
    """Return the Scrapy settings that the user has set and that linkspider has an equivalent for.

    Log a warning for each setting that the user has changed but that has no effect.
    """
    settings = _with_addons(settings)
    for name, advice in UNSUPPORTED.items():
        if _differs_from_default(settings, name):
            logger.warning("%s has no effect on a link check: %s.", name, advice)
    project, command_line = {}, {}
    for name in EQUIVALENTS:
        if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"]:
            command_line[name] = settings[name]
        elif is_set_by_user(settings, name):
            project[name] = settings[name]
    return ScrapySettings(project, command_line)


def _with_addons(settings: BaseSettings) -> BaseSettings:
    """Return the settings as the add-ons will leave them. Scrapy loads those only once the spider exists."""
    if not settings.getdict("ADDONS"):
        return settings
    crawler = EmbeddedCrawler(Spider, cast(Settings, settings))  # it works on a copy
    try:
        crawler.addons.load_settings(crawler.settings)
    except Exception as error:
        raise SettingsError(f"ADDONS: {type(error).__name__}: {error}") from error
    return crawler.settings


def _differs_from_default(settings: BaseSettings, name: str) -> bool:
    if not is_set_by_user(settings, name):
        return False
    default = getattr(default_settings, name)
    # A value from -s is a string, such as "0" for False.
    value = settings.getbool(name) if isinstance(default, bool) else settings[name]
    return bool(value != default)


def _choose_component(settings: BaseSettings, name: str, required: str, label: str) -> object:
    """Return the user's class for a component if it is a subclass of linkspider's, and else linkspider's."""
    if is_set_by_user(settings, name) and settings[name]:
        # Not issubclass: to Scrapy, any class with the methods of a scheduler is a subclass of ours.
        if load_object(required) in load_object(settings[name]).__mro__:
            return settings[name]
        logger.warning("%s has no effect on a link check: it must be a subclass of %s.", label, required)
    return required
