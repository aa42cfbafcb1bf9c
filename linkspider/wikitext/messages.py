"""Edit summaries and notes on talk pages, in the profile's words."""

import html
from collections import Counter
from collections.abc import Sequence
from datetime import date
from hashlib import sha256
from string import Template

from linkspider.wikitext.dialect import Dialect
from linkspider.wikitext.links import as_wikitext
from linkspider.wikitext.planning import Change

_LONGEST_SUMMARY = 500


def summary_of(changes: Sequence[Change], dialect: Dialect) -> str:
    messages = dialect.profile.messages
    kinds = Counter(change.kind for change in changes)
    counts = (
        Template(text).substitute(count=kinds[kind]) for kind, text in messages.counts.items() if kinds[kind]
    )
    return Template(messages.summary).substitute(changes=", ".join(counts))[:_LONGEST_SUMMARY]


def marker_of(subject: str | int) -> str:
    """Shows, on the talk page itself, that a link or a revision was brought up."""
    return f"<!-- linkspider {sha256(str(subject).encode()).hexdigest()[:12]} -->"


def talk_note(
    page: str, changes: Sequence[Change], revision: int | None, dialect: Dialect, today: date
) -> tuple[str, str]:
    """Its title and its text. With no `revision`, the changes are proposed."""
    messages = dialect.profile.messages
    values = {
        "page": page,
        "revision": revision,
        "month": dialect.calendar.write(today, dialect.profile.dates.tag),
    }
    done = (messages.done_title, messages.done_text, messages.done_end)
    proposed = (messages.proposed_title, messages.proposed_text, messages.proposed_end)
    title, text, end = (Template(each).substitute(values) for each in (done if revision else proposed))
    lines = dict.fromkeys(f"* {_line(change, dialect)} {marker_of(change.url)}" for change in changes)
    return title, "\n".join([text, *lines, f"{end}{marker_of(revision) if revision else ''} ~~~~"])


def _line(change: Change, dialect: Dialect) -> str:
    # Not a link: a dead domain may have a new owner, or be on the wiki's spam list.
    url = f"<nowiki>{html.escape(change.url, quote=False)}</nowiki>"
    archive_url = change.archive_url and as_wikitext(change.archive_url)
    return Template(dialect.profile.messages.lines[change.kind]).substitute(url=url, archive_url=archive_url)
