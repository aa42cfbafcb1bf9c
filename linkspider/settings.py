"""The settings of the Scrapy project. They apply to linkspider's spiders and to your own.

Add your pipelines, middlewares, extensions and feeds here; see docs/scrapy.md. linkspider's spiders add their
own components to these (`linkspider.config.spider_settings`), so any other spider gets Scrapy's defaults.
The options of a link check, such as `url` and `maintainer`, are in `linkspider.config`.
"""

BOT_NAME = "linkspider"
SPIDER_MODULES = ["linkspider.spiders"]
NEWSPIDER_MODULE = "linkspider.spiders"
COMMANDS_MODULE = "linkspider.commands"

ITEM_PIPELINES: dict[str, int] = {}
DOWNLOADER_MIDDLEWARES: dict[str, int] = {}
SPIDER_MIDDLEWARES: dict[str, int] = {}
EXTENSIONS: dict[str, int] = {}

# Both of these open a port that runs code.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

ASYNCIO_EVENT_LOOP: str | None = None  # asyncio's own loop; uvloop is no faster here
# Looking up the versions of Scrapy's dependencies slows every start.
LOG_VERSIONS: list[str] = []
