"""The settings of a wiki's run, and the profile and options that come of them."""

import os
import re
from collections.abc import Iterable, Mapping

from linkspider.config import Config, load_config
from linkspider.config.scrapy_settings import NO_SCRAPY_SETTINGS, ScrapySettings
from linkspider.core import urls
from linkspider.errors import SettingsError
from linkspider.wiki.wikitext.dialect import WikiInstallation, find_template_names, normalize_title
from linkspider.wiki.wikitext.profile import BotOptions, CitationTemplate, Profile

_DEFAULTS = {"deep": True, "due_only": True, "archive_time": 3600}
_NO_CRAWL_OVERRIDES = {
    "url": None,
    "domains": (),
    "include": (),
    "render": "never",
    "robots": False,
    "sitemaps": False,
}


def load_wiki_config(arguments: Mapping[str, object], scrapy: ScrapySettings = NO_SCRAPY_SETTINGS) -> Config:
    config = load_config(arguments, scrapy)
    if config.api is None:
        raise SettingsError(
            "no wiki to check: run 'linkspider wiki API' or 'scrapy crawl wikibot -a api=API',"
            ' or put api = "https://wiki.example.org/w/api.php" in linkspider.toml'
        )
    if arguments.get("redis"):
        raise SettingsError("redis: a wiki is checked by one process; leave redis out")
    if config.url:
        # The file describes a site too. Its name and folder are that site's, and perhaps its login.
        is_elsewhere = urls.get_server(config.start_url) != urls.get_server(config.api)
        theirs = ("site", "out", *(("auth", "cookie", "headers") if is_elsewhere else ()))
        blanks = {key: "" for key in theirs if f"LINKSPIDER_{key.upper()}" not in os.environ}
        config = load_config({**blanks, **arguments, "url": ""}, scrapy)
    defaults = {key: value for key, value in _DEFAULTS.items() if key not in config.model_fields_set}
    return config.model_copy(update=defaults | _NO_CRAWL_OVERRIDES)


def pass_kind(config: Config) -> str:
    return f"{config.mode if config.apply else 'dry'} {','.join(config.namespaces)}"


def resolve_bot_options(profile: Profile, config: Config, stored: Mapping[str, object]) -> BotOptions:
    """The stored ones win, so that a person can steer a bot that is running."""
    given = {key: getattr(config, key) for key in config.model_fields_set & BotOptions.model_fields.keys()}
    return BotOptions.model_validate(profile.options.model_dump() | given | dict(stored))


def apply_stored_citations(profile: Profile, stored: Iterable[Mapping[str, object]] | None) -> Profile:
    if stored is None:
        return profile
    citations = [CitationTemplate.model_validate(each) for each in stored]
    # The bot may have been given another profile since.
    known = (
        each if each.date_format in profile.dates.formats else each.model_copy(update={"date_format": ""})
        for each in citations
    )
    forms = tuple(
        form for form in profile.write.citation if any(_can_parse_snippet(each, form) for each in citations)
    )
    write = profile.write.model_copy(update={"citation": forms})
    return profile.model_copy(update={"citations": tuple(known), "write": write})


def _can_parse_snippet(citation: CitationTemplate, form: str) -> bool:
    """A link is not made into a citation that the bot would no longer understand."""
    roles = (citation.url, citation.archive_url, citation.archive_date)
    names = {name for role in (*roles, *(status.names for status in citation.status)) for name in role}
    written = re.findall(r"\|\s*([^|={}]+?)\s*=\s*\$(?:url|archive_url|archive_date|status)\b", form)
    return find_template_names(form)[:1] in (
        [normalize_title(name)] for name in citation.names
    ) and names >= set(written)


def choose_profile(profiles: Mapping[str, Profile], installation: WikiInstallation, language: str) -> str:
    """Large wikis have each other's templates too, and then the language decides."""

    def fit(name: str) -> tuple[int, bool, bool]:
        found = sum(normalize_title(each) in installation.templates for each in profiles[name].typical)
        return found, not profiles[name].typical, language.partition("-")[0] == profiles[name].language

    return max(profiles, key=fit)
