"""Decides what to change in an article, from its references and the facts about their links.

The planner does no I/O. It records what it needs to know as queries in `LinkFacts`, and the caller answers
them and plans again.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import Enum, auto
from typing import NamedTuple

from linkspider.archives.archive_urls import ArchiveUrl, is_same_page
from linkspider.archives.lookup import Snapshot
from linkspider.archives.services import ServiceStatus
from linkspider.wiki.wikitext.dialect import WikiDialect
from linkspider.wiki.wikitext.profile import ArchiveTemplate, BotOptions, ChangeKind
from linkspider.wiki.wikitext.references import ArchiveLink, Article, Reference
from linkspider.wiki.wikitext.writer import ReferenceWriter, Splice


class LinkStatus(Enum):
    """What the bot knows about whether a link works."""

    DEAD = auto()
    ALIVE = auto()
    UNDECIDED = auto()
    PAYWALLED = auto()  # never checked, so only a dead-link tag can make it dead


class NoSnapshot(Enum):
    """Why there is no snapshot (archived copy) of a link."""

    NONE = auto()  # every archive replied that it has none
    UNKNOWN = auto()  # the lookup failed or has not been made


class SnapshotQuery(NamedTuple):
    """A request for the best snapshot of a link."""

    url: str
    raw_url: str  # the URL as written in the wikitext
    access_date: date | None
    is_live: bool


class ArchiveMatchQuery(NamedTuple):
    """A request to find out if `archive_url` is a copy of `url`, where the archive URL does not show it."""

    archive_url: str
    url: str


@dataclass
class LinkFacts:
    """The facts that planning uses.

    A fact that is needed but missing is added to `pending_queries`. The caller stores the results in
    `snapshots` and `archive_matches`, and plans again.
    """

    link_status: Callable[[str], LinkStatus]
    snapshots: dict[SnapshotQuery, Snapshot | NoSnapshot] = field(default_factory=dict)
    archive_matches: dict[ArchiveMatchQuery, bool | None] = field(default_factory=dict)
    pending_queries: dict[SnapshotQuery | ArchiveMatchQuery, None] = field(default_factory=dict)


class ReferenceChange(NamedTuple):
    """A planned change to one reference, with the text replacements that make it."""

    url: str
    kind: ChangeKind
    splices: list[Splice]
    archive_url: str = ""


class EditTriggers(NamedTuple):
    """When an article may need an edit: if a URL in `if_dead` is dead, one in `if_alive` works, or always."""

    if_dead: set[str]
    if_alive: set[str]
    always: bool


def apply_changes(text: str, changes: Iterable[ReferenceChange]) -> str:
    """Return the text with the splices of all the changes applied."""
    pieces, position = [], 0
    for span, new in sorted(splice for change in changes for splice in change.splices):
        pieces += [text[position : span.start], new]
        position = max(position, span.end)
    return "".join(pieces) + text[position:]


class EditPlanner:
    """Chooses the change, if any, for each reference of an article."""

    def __init__(self, dialect: WikiDialect, options: BotOptions, bot_name: str, now: datetime) -> None:
        self._dialect = dialect
        self._options = options
        self._bot_name = bot_name
        self._now = now
        self._archives_live_links = (
            options.archive_live or options.archive_save
        ) and dialect.profile.archives_on_live_links

    def plan_changes(self, article: Article, facts: LinkFacts) -> list[ReferenceChange]:
        """Return the changes that the known facts call for, and add queries for missing ones to `facts`."""
        writer = ReferenceWriter(article.parsed, self._dialect, self._bot_name, self._now)
        planned = (
            self._plan_change(reference, facts, writer)
            for reference in article.references
            if not (reference.unsafe_reason or reference.is_ignored)
        )
        return [change for change in planned if change and change.splices]

    def edit_triggers(self, article: Article) -> EditTriggers:
        """Return the link statuses that would make the article need an edit, before any link is checked."""
        # A dead link that is unsafe to edit is not changed, but it gets a note in the report.
        unsafe = {
            reference.url
            for reference in article.references
            if reference.unsafe_reason and not reference.archive_link
        }
        always = any(
            self._affected_urls(article, status) for status in (LinkStatus.UNDECIDED, LinkStatus.PAYWALLED)
        )
        return EditTriggers(
            self._affected_urls(article, LinkStatus.DEAD) | unsafe,
            self._affected_urls(article, LinkStatus.ALIVE),
            always,
        )

    def _affected_urls(self, article: Article, status: LinkStatus) -> set[str]:
        """Return the URLs that would be changed or looked up if every link had this status."""
        facts = LinkFacts(lambda url: status)
        changed = {change.url for change in self.plan_changes(article, facts)}
        return changed | {query.url for query in facts.pending_queries}

    def _effective_status(self, reference: Reference, facts: LinkFacts) -> LinkStatus:
        """Return the link's status. A dead-link tag overrides it with `tag_override`, or behind a paywall."""
        status = facts.link_status(reference.url)
        trusts_tag = self._options.tag_override or status is LinkStatus.PAYWALLED
        return LinkStatus.DEAD if reference.is_tagged and trusts_tag else status

    def _plan_change(
        self, reference: Reference, facts: LinkFacts, writer: ReferenceWriter
    ) -> ReferenceChange | None:
        status = self._effective_status(reference, facts)
        if reference.archive_link:
            return self._plan_archive_link_change(reference, reference.archive_link, status, facts, writer)
        url = reference.url
        if status is LinkStatus.ALIVE and reference.is_tagged:
            return ReferenceChange(
                url, ChangeKind.UNTAGGED, writer.remove_dead_tags(reference) + writer.clear_status(reference)
            )
        if status is not LinkStatus.DEAD and not (status is LinkStatus.ALIVE and self._archives_live_links):
            return None
        snapshot = _best_snapshot(reference, status, facts)
        if isinstance(snapshot, Snapshot):
            splices = writer.add_archive_link(
                reference, snapshot, status is LinkStatus.DEAD, self._options.convert_to_cites
            )
            return ReferenceChange(url, ChangeKind.ARCHIVED, splices, snapshot.url)
        if snapshot is NoSnapshot.NONE and status is LinkStatus.DEAD:
            return ReferenceChange(url, ChangeKind.TAGGED, writer.add_dead_tag(reference))
        return None

    def _plan_archive_link_change(
        self,
        reference: Reference,
        archive_link: ArchiveLink,
        status: LinkStatus,
        facts: LinkFacts,
        writer: ReferenceWriter,
    ) -> ReferenceChange | None:
        """Plan the change to a reference that has an archive link: replace it if wrong, or else update it."""
        if archive_link.url is None:
            return None
        url, is_dead = reference.url, status is LinkStatus.DEAD
        archived = self._dialect.archive_url_parser.parse(archive_link.url)
        # The archive link can be wrong only if the original URL is written separately. An archive template
        # that stands alone may have a parameter for it, which can differ from the URL that was archived.
        names_original = not reference.is_archive_only or (
            reference.call is not None and reference.call is archive_link.call and reference.raw_url
        )
        if names_original and self._is_wrong_archive_link(
            reference, archive_link.url, archived, is_dead, facts
        ):
            snapshot = _best_snapshot(reference, status, facts)
            if not isinstance(snapshot, Snapshot) or snapshot.url == archive_link.url.partition("#")[0]:
                return None
            return ReferenceChange(
                url,
                ChangeKind.REPLACED,
                writer.replace_archive_link(reference, archive_link, snapshot, is_dead),
                snapshot.url,
            )

        updated_url = _modernize_archive_url(archive_link.raw_url, archived)
        template = archive_link.call.role if archive_link.call else None
        is_deprecated = isinstance(template, ArchiveTemplate) and template.deprecated
        if archived and archived.time and archived.original and (archived.is_exact or is_deprecated):
            same_snapshot = Snapshot(updated_url.replace("&amp;", "&"), archived.time)
            if (
                reference.is_archive_only
                and reference.citation
                and not archived.validation_error(self._now.timestamp())
            ):
                return ReferenceChange(
                    url,
                    ChangeKind.TIDIED,
                    writer.move_archive_link_out_of_url(reference, archived.original, same_snapshot),
                )
            if is_deprecated:
                splices = writer.replace_archive_link(reference, archive_link, same_snapshot, is_dead)
                if splices:
                    return ReferenceChange(url, ChangeKind.TIDIED, splices)
        mark_dead = is_dead and reference.is_declared_live and archive_link.call is reference.call
        splices = writer.update_archive_url(reference, archive_link, updated_url, mark_dead)
        return ReferenceChange(url, ChangeKind.STATUS if mark_dead else ChangeKind.TIDIED, splices)

    def _is_wrong_archive_link(
        self, reference: Reference, url: str, archived: ArchiveUrl | None, is_dead: bool, facts: LinkFacts
    ) -> bool:
        """Return True if the archive link is known to be unusable, or to be a copy of another page."""
        if archived is None or archived.lookup_url:
            # A short link is not worth a request to its service while the original works.
            if archived and not (is_dead and archived.service.status is ServiceStatus.LIVE):
                return False
            query = ArchiveMatchQuery(url, reference.url)
            if query not in facts.archive_matches:
                facts.pending_queries[query] = None
            return facts.archive_matches.get(query) is False
        if archived.service.status is ServiceStatus.DEFUNCT:
            return True
        if archived.original is None or archived.service.status is ServiceStatus.DEPRECATED:
            return archived.original is not None and not _matches_reference(archived.original, reference)
        is_impossible = archived.is_exact and archived.validation_error(self._now.timestamp()) is not None
        return is_impossible or not _matches_reference(archived.original, reference)


def _matches_reference(original: str, reference: Reference) -> bool:
    """Return True if `original` is the reference's URL, or any other URL in its template.

    A citation with several links may have the archived copy of any of them.
    """
    values = [parameter.value for parameter in reference.call.parameters] if reference.call else []
    return any(is_same_page(original, url) for url in (reference.url, *values))


def _best_snapshot(reference: Reference, status: LinkStatus, facts: LinkFacts) -> Snapshot | NoSnapshot:
    """Return the snapshot from `facts`. If it is not there yet, queue a query and return UNKNOWN."""
    query = SnapshotQuery(reference.url, reference.raw_url, reference.access_date, status is LinkStatus.ALIVE)
    if query not in facts.snapshots:
        facts.pending_queries[query] = None
    return facts.snapshots.get(query, NoSnapshot.UNKNOWN)


def _modernize_archive_url(written: str, archived: ArchiveUrl | None) -> str:
    """Return the archive URL with https if its service offers that, and on the new host if it has moved.

    The rest of the URL stays as written.
    """
    if archived is None or not archived.service.long_form.startswith("https:"):
        return written
    if written.lower().startswith("https:") and archived.service.status is not ServiceStatus.MOVED:
        return written
    long_form = archived.service.long_form
    tail = re.search(r"/\d{14}([a-z]{2}_)?/.+", written)
    if (
        tail
        and long_form.endswith("/{time}/{url}")
        and archived.service.status is not ServiceStatus.DEPRECATED
    ):
        return long_form.removesuffix("/{time}/{url}").format_map(archived.parts) + tail[0]
    is_same_server = (
        archived.service.status is ServiceStatus.DEPRECATED or f"//{archived.parts['host']}/" in long_form
    )
    return f"https://{written.partition('//')[2]}" if is_same_server else written
