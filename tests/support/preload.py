"""Does once, in the process that commands are forked from, the work that each of them would repeat."""

import gc
import pkgutil
import time
from contextlib import suppress
from datetime import date
from importlib import import_module

from jinja2 import TemplateError

from support.guard import loopback_guard

_LIBRARIES = (
    "babel.dates",
    "babel.lists",
    "babel.messages.mofile",
    "babel.messages.pofile",
    "babel.numbers",
    "pathspec",
    "psycopg",
    "pytest",  # multiprocessing runs the imports of the main script in each fork
    "redis",
    "rich.console",
    "scrapy.cmdline",
    "sqlalchemy.dialects.postgresql.psycopg",
    "sqlalchemy.dialects.sqlite",
    "support.forking",
    "twisted.internet.asyncioreactor",
    "yaml",
)
_PACKAGES = (
    "linkspider",
    "scrapy.commands",
    "scrapy.downloadermiddlewares",
    "scrapy.extensions",
    "scrapy.spidermiddlewares",
)
# These run something, or warn, when they are imported.
_LEFT_OUT = ("linkspider.__main__", "linkspider.store.migrations", "scrapy.extensions.statsmailer")


def _import_modules():
    for name in _LIBRARIES:
        import_module(name)
    for package in _PACKAGES:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if not module.name.startswith(_LEFT_OUT):
                with suppress(Exception):  # only the commands that need a broken module should fail
                    import_module(module.name)


def _fill_caches():
    from linkspider import i18n
    from linkspider.core.checks.responses import has_public_suffix
    from linkspider.report.templating import jinja_environment

    has_public_suffix("example.org")
    for language in i18n.available_languages():
        with suppress(Exception), i18n.use_language(language):
            i18n.format_date(date.today())
            i18n.current_translations()
    for name in jinja_environment().list_templates(["html", "txt", "md"]):
        with suppress(TemplateError):
            jinja_environment().get_template(name)


# These come before the imports, as in a new process, since some modules keep the functions under own names.
loopback_guard.install()
time.time = loopback_guard.shifted_time
gc.disable()
_import_modules()
_fill_caches()
gc.freeze()
gc.enable()
