"""Edit summaries and notes on talk pages, in the profile's words."""

import html
from collections import Counter
from collections.abc import Sequence
from datetime import date
from hashlib import sha256
from string import Template

from linkspider.wiki.wikitext.dialect import WikiDialect
from linkspider.wiki.wikitext.external_links import url_to_wikitext
from linkspider.wiki.wikitext.planner import ReferenceChange

_MAX_SUMMARY_LENGTH = 500


def edit_summary(changes: Sequence[ReferenceChange], dialect: WikiDialect) -> str:
    messages = dialect.profile.messages
    kinds = Counter(change.kind for change in changes)
    counts = (
        Template(text).substitute(count=kinds[kind]) for kind, text in messages.counts.items() if kinds[kind]
    )
    return Template(messages.summary).substitute(changes=", ".join(counts))[:_MAX_SUMMARY_LENGTH]


def talk_marker(subject: str | int) -> str:
    """Shows, on the talk page itself, that a link or a revision was brought up."""
    return f"<!-- linkspider {sha256(str(subject).encode()).hexdigest()[:12]} -->"


def talk_message(
    page: str, changes: Sequence[ReferenceChange], revision: int | None, dialect: WikiDialect, today: date
) -> tuple[str, str]:
    """Its title and its text. With no `revision`, the changes are proposed."""
    messages = dialect.profile.messages
    values = {
        "page": page,
        "revision": revision,
        "month": dialect.date_formatter.format(today, dialect.profile.dates.tag),
    }
    done = (messages.done_title, messages.done_text, messages.done_end)
    proposed = (messages.proposed_title, messages.proposed_text, messages.proposed_end)
    title, text, end = (Template(each).substitute(values) for each in (done if revision else proposed))
    lines = dict.fromkeys(
        f"* {_describe_change(change, dialect)} {talk_marker(change.url)}" for change in changes
    )
    return title, "\n".join([text, *lines, f"{end}{talk_marker(revision) if revision else ''} ~~~~"])


def _describe_change(change: ReferenceChange, dialect: WikiDialect) -> str:
    # Not a link: a dead domain may have a new owner, or be on the wiki's spam list.
    url = f"<nowiki>{html.escape(change.url, quote=False)}</nowiki>"
    archive_url = change.archive_url and url_to_wikitext(change.archive_url)
    return Template(dialect.profile.messages.lines[change.kind]).substitute(url=url, archive_url=archive_url)
