"""Scrapy's own settings. Those that users change are in `linkspider.config`."""

from importlib.util import find_spec

BOT_NAME = "linkspider"
SPIDER_MODULES = ["linkspider.spiders.site", "linkspider.spiders.wiki"]
COMMANDS_MODULE = "linkspider.commands"

DOWNLOADER = "linkspider.net.downloader.Downloader"
SCHEDULER = "linkspider.net.scheduler.Scheduler"
DOWNLOAD_HANDLERS_BASE: dict[str, str] = {}
DOWNLOAD_HANDLERS = dict.fromkeys(("http", "https"), "linkspider.net.handler.DownloadHandler")

# To a link checker, redirects, retries and error statuses are evidence: the stock middlewares would hide it.
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
DOWNLOADER_MIDDLEWARES_BASE: dict[str, int] = {}
DOWNLOADER_MIDDLEWARES = {
    "linkspider.middlewares.HeadersMiddleware": 400,
    "linkspider.middlewares.ConditionalRequestMiddleware": 500,
    "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware": 750,
}

# Two of the stock extensions open a port that runs code.
EXTENSIONS_BASE = {"scrapy.extensions.corestats.CoreStats": 0}
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

# The scheduler hands out only what may be sent at once, so the downloader needs no limits of its own.
CONCURRENT_REQUESTS = 1_000_000
# The default starts a hundred tasks for every response.
CONCURRENT_ITEMS = 1
ASYNCIO_EVENT_LOOP = "uvloop.Loop" if find_spec("uvloop") else None

WARN_ON_GENERATOR_RETURN_VALUE = False

LOG_LEVEL = "WARNING"
LOG_VERSIONS: list[str] = []
STATS_DUMP = False
