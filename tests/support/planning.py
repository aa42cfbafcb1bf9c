"""Plans edits from made-up facts. In a text, U is a link, V another, and A is U's copy."""

import re
from datetime import UTC, datetime
from functools import cache

from linkspider.archives.addresses import KnownServices
from linkspider.archives.lookup import Snapshot
from linkspider.wikitext.dialect import Dialect, Installation, templates_named_in
from linkspider.wikitext.loading import load_profile
from linkspider.wikitext.planning import CopyWanted, Facts, Life, NoCopy, Planner, applied
from linkspider.wikitext.reading import read_article

WAYBACK = "https://web.archive.org/web/20150304050607/"
CAPTURED = datetime(2015, 3, 4, 5, 6, 7, tzinfo=UTC).timestamp()
NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
_SHORT = {
    "A": f"{WAYBACK}http://example.org/a",
    "U": "http://example.org/a",
    "V": "http://example.org/b",
    "MARK": "2026-03-01 12:00:00 Bot",
}


def spelled_out(text):
    return re.sub(r"(?<![A-Za-z])(A|U|V|MARK)(?![A-Za-z])", lambda found: _SHORT[found[0]], text)


@cache
def dialect(name="en", lacking=()):
    profile = load_profile(name)
    templates = {each: frozenset({each}) for each in templates_named_in(profile) - set(lacking)}
    templates |= {"Dead link": frozenset({"Dead link", "Dl"})} if "Dead link" in templates else {}
    return Dialect(profile, Installation(templates), KnownServices())


def references(text, profile="en"):
    return read_article(text, dialect(profile), "Bot").references


def repaired(text, life="DEAD", copy=True, is_copy=None, profile="en", lacking=(), **options):
    """`life` is that of every link but V, which is alive."""
    wiki = dialect(profile, lacking)
    planner = Planner(wiki, wiki.profile.options.model_copy(update=options), "Bot", NOW)
    article = read_article(text, wiki, "Bot")
    facts = Facts(lambda url: Life.ALIVE if url == _SHORT["V"] else Life[life])
    changes = planner.changes(article, facts)
    while facts.questions:
        question, _ = facts.questions.popitem()
        if isinstance(question, CopyWanted):
            found = Snapshot(WAYBACK + question.url, CAPTURED)
            facts.copies[question] = found if copy is True else NoCopy[copy]
        else:
            facts.doubts[question] = is_copy
        changes = planner.changes(article, facts)
    return applied(text, changes)
