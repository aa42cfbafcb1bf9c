"""Checks one link now. Scrapy can run only once in a process."""

import time
from contextlib import closing

from linkspider import urls
from linkspider.config import Config
from linkspider.crawl.recheck import Recheck
from linkspider.errors import LinkspiderError
from linkspider.fetch.resolver import is_private_host
from linkspider.history.health import is_scan
from linkspider.judge.outcome import Outcome
from linkspider.judge.scope import Scope
from linkspider.render.wording import wording_of
from linkspider.spiders.recheck import NO_SITE, revisit
from linkspider.store.audit import note_change
from linkspider.store.database import Database
from linkspider.store.history import History

_SECONDS_AT_MOST = 90


def check_now(config: Config, who: str, url: str) -> Outcome:
    outcome = revisit(Recheck, _config_for(url, config), [url]).outcome_of(url)
    if not is_scan(outcome):
        wording = wording_of(outcome)
        raise LinkspiderError(f"it was not checked. {wording.cause} {wording.advice}")
    with closing(Database(config.db)) as database, database.exclusively():
        History(database).add_scan(url, outcome, time.time())
        note_change(database, who, "checked", url, outcome.reason)
    return outcome


def _config_for(url: str, config: Config) -> Config:
    """Only a link to the site of these settings gets that site's login."""
    is_named = urls.is_web_url(config.url or config.api or "")
    allow_private = config.allow_private
    if allow_private is None:
        allow_private = is_named and is_private_host(urls.host_of(config.start_url))
    changes = {"allow_private": allow_private, "offsite": True, "deep": True, "render": "never", "api": None}
    changes |= {"robots": False, "sitemaps": False, "max_links": None, "max_time": _SECONDS_AT_MOST}
    if not (config.url and is_named and Scope(config).is_onsite(url)):
        changes |= {"url": NO_SITE, "domains": ()}
    return config.model_copy(update=changes)
