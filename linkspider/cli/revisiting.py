"""The settings under which a report's links are requested again."""

from collections.abc import Mapping

from linkspider.config import Config, load_config
from linkspider.judge.scope import SiteScope


def load_recheck_config(start: str, flags: Mapping[str, object], summary: Mapping[str, object]) -> Config:
    """`start` is the report's start page or folder."""
    config = load_config(flags)
    changes: dict[str, object] = {
        "url": start,
        "api": "",
        "robots": False,
        "sitemaps": False,
        "max_links": None,
    }
    changes["base_url"] = summary.get("base_url") or ""
    if config.allow_private is None:
        changes["allow_private"] = summary.get("allow_private")
    if config.url and not SiteScope(config).is_onsite(start):
        # The settings at hand are another site's, and so is their login.
        changes |= {key: "" for key in ("domains", "auth", "cookie", "headers") if key not in flags}
    elif config.auth:
        changes["auth"] = config.auth
    return load_config({**flags, **changes})
