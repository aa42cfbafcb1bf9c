"""Decides what to change in an article, from its references and the facts about their links."""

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
    DEAD = auto()
    ALIVE = auto()
    UNDECIDED = auto()
    PAYWALLED = auto()  # never scanned, so only a tag can say that it is dead


class NoSnapshot(Enum):
    NONE = auto()  # every archive has said so
    UNKNOWN = auto()


class SnapshotQuery(NamedTuple):
    url: str
    written: str
    access_date: date | None
    is_live: bool


class ArchiveMatchQuery(NamedTuple):
    """Is this URL, which tells nothing by itself, an archive's copy of that one?"""

    archive_url: str
    url: str


@dataclass
class LinkFacts:
    """What planning asks for, and is not here, goes to `questions`. With the answers it is run again."""

    link_status: Callable[[str], LinkStatus]
    snapshots: dict[SnapshotQuery, Snapshot | NoSnapshot] = field(default_factory=dict)
    archive_matches: dict[ArchiveMatchQuery, bool | None] = field(default_factory=dict)
    pending_queries: dict[SnapshotQuery | ArchiveMatchQuery, None] = field(default_factory=dict)


class ReferenceChange(NamedTuple):
    url: str
    kind: ChangeKind
    splices: list[Splice]
    archive_url: str = ""


class EditTriggers(NamedTuple):
    """When an article may need a change: if one of some links is dead, if one is alive, or in any case."""

    if_dead: set[str]
    if_alive: set[str]
    always: bool


def apply_changes(text: str, changes: Iterable[ReferenceChange]) -> str:
    pieces, done = [], 0
    for span, new in sorted(splice for change in changes for splice in change.splices):
        pieces += [text[done : span.start], new]
        done = max(done, span.end)
    return "".join(pieces) + text[done:]


class EditPlanner:
    def __init__(self, dialect: WikiDialect, options: BotOptions, bot: str, now: datetime) -> None:
        self._dialect = dialect
        self._options = options
        self._bot_name = bot
        self._now = now
        self._archives_live_links = (
            options.archive_live or options.archive_save
        ) and dialect.profile.archives_on_live_links

    def plan_changes(self, article: Article, facts: LinkFacts) -> list[ReferenceChange]:
        writer = ReferenceWriter(article.parsed, self._dialect, self._bot_name, self._now)
        fit = (each for each in article.references if not (each.unsafe_reason or each.is_ignored))
        planned = (self._plan_change(reference, facts, writer) for reference in fit)
        return [change for change in planned if change and change.splices]

    def edit_triggers(self, article: Article) -> EditTriggers:
        flawed = {each.url for each in article.references if each.unsafe_reason and not each.archive_link}
        anyway = self._affected_urls(article, LinkStatus.UNDECIDED) or self._affected_urls(
            article, LinkStatus.PAYWALLED
        )
        return EditTriggers(
            self._affected_urls(article, LinkStatus.DEAD) | flawed,
            self._affected_urls(article, LinkStatus.ALIVE),
            bool(anyway),
        )

    def _affected_urls(self, article: Article, life: LinkStatus) -> set[str]:
        facts = LinkFacts(lambda url: life)
        return {change.url for change in self.plan_changes(article, facts)} | {
            each.url for each in facts.pending_queries
        }

    def _effective_status(self, reference: Reference, facts: LinkFacts) -> LinkStatus:
        life = facts.link_status(reference.url)
        is_believed = self._options.tag_override or life is LinkStatus.PAYWALLED
        return LinkStatus.DEAD if reference.is_tagged and is_believed else life

    def _plan_change(
        self, reference: Reference, facts: LinkFacts, writer: ReferenceWriter
    ) -> ReferenceChange | None:
        life = self._effective_status(reference, facts)
        if reference.archive_link:
            return self._plan_archive_link_change(reference, reference.archive_link, life, facts, writer)
        url = reference.url
        if life is LinkStatus.ALIVE and reference.is_tagged:
            return ReferenceChange(
                url, ChangeKind.UNTAGGED, writer.remove_dead_tags(reference) + writer.clear_status(reference)
            )
        if life is not LinkStatus.DEAD and not (life is LinkStatus.ALIVE and self._archives_live_links):
            return None
        copy = _best_snapshot(reference, life, facts)
        if isinstance(copy, Snapshot):
            splices = writer.add_archive_link(
                reference, copy, life is LinkStatus.DEAD, self._options.convert_to_cites
            )
            return ReferenceChange(url, ChangeKind.ARCHIVED, splices, copy.url)
        return (
            ReferenceChange(url, ChangeKind.TAGGED, writer.add_dead_tag(reference))
            if copy is NoSnapshot.NONE and life is LinkStatus.DEAD
            else None
        )

    def _plan_archive_link_change(
        self,
        reference: Reference,
        old: ArchiveLink,
        life: LinkStatus,
        facts: LinkFacts,
        writer: ReferenceWriter,
    ) -> ReferenceChange | None:
        if old.url is None:
            return None
        url, is_dead = reference.url, life is LinkStatus.DEAD
        archived = self._dialect.services.parse(old.url)
        # An archive template that stands alone may name its original, and that can differ from its copy's.
        names_original = not reference.is_archive_only or (
            reference.call is not None and reference.call is old.call and reference.raw_url
        )
        if names_original and self._is_wrong_archive_link(reference, old.url, archived, is_dead, facts):
            copy = _best_snapshot(reference, life, facts)
            if not isinstance(copy, Snapshot) or copy.url == old.url.partition("#")[0]:
                return None
            return ReferenceChange(
                url, ChangeKind.REPLACED, writer.replace_archive_link(reference, old, copy, is_dead), copy.url
            )

        spelling = _modernize_archive_url(old.raw_url, archived)
        template = old.call.role if old.call else None
        is_outdated = isinstance(template, ArchiveTemplate) and template.deprecated
        if archived and archived.time and archived.original and (archived.is_exact or is_outdated):
            same = Snapshot(spelling.replace("&amp;", "&"), archived.time)
            if (
                reference.is_archive_only
                and reference.citation
                and not archived.validation_error(self._now.timestamp())
            ):
                return ReferenceChange(
                    url,
                    ChangeKind.TIDIED,
                    writer.move_archive_link_out_of_url(reference, archived.original, same),
                )
            if is_outdated and (splices := writer.replace_archive_link(reference, old, same, is_dead)):
                return ReferenceChange(url, ChangeKind.TIDIED, splices)
        mark_dead = is_dead and reference.is_declared_live and old.call is reference.call
        splices = writer.update_archive_url(reference, old, spelling, mark_dead)
        return ReferenceChange(url, ChangeKind.STATUS if mark_dead else ChangeKind.TIDIED, splices)

    def _is_wrong_archive_link(
        self, reference: Reference, url: str, archived: ArchiveUrl | None, is_dead: bool, facts: LinkFacts
    ) -> bool:
        """Only if that can be told."""
        if archived is None or archived.lookup_url:
            # A short link is not worth a request to its service while the original works.
            if archived and not (is_dead and archived.service.status is ServiceStatus.LIVE):
                return False
            question = ArchiveMatchQuery(url, reference.url)
            if question not in facts.archive_matches:
                facts.pending_queries[question] = None
            return facts.archive_matches.get(question) is False
        if archived.service.status is ServiceStatus.DEFUNCT:
            return True
        if archived.original is None or archived.service.status is ServiceStatus.DEPRECATED:
            return archived.original is not None and not _matches_reference(archived.original, reference)
        is_impossible = archived.is_exact and archived.validation_error(self._now.timestamp()) is not None
        return is_impossible or not _matches_reference(archived.original, reference)


def _matches_reference(original: str, reference: Reference) -> bool:
    """A citation with several links may hold the copy of any."""
    others = (parameter.value for parameter in (reference.call.parameters if reference.call else ()))
    return any(is_same_page(original, url) for url in (reference.url, *others))


def _best_snapshot(reference: Reference, life: LinkStatus, facts: LinkFacts) -> Snapshot | NoSnapshot:
    question = SnapshotQuery(
        reference.url, reference.raw_url, reference.access_date, life is LinkStatus.ALIVE
    )
    if question not in facts.snapshots:
        facts.pending_queries[question] = None
    return facts.snapshots.get(question, NoSnapshot.UNKNOWN)


def _modernize_archive_url(written: str, archived: ArchiveUrl | None) -> str:
    """Over https if its service offers that, and at its successor if it has moved. The rest stays."""
    if archived is None or not archived.service.long_form.startswith("https:"):
        return written
    if written.lower().startswith("https:") and archived.service.status is not ServiceStatus.MOVED:
        return written
    shape = archived.service.long_form
    tail = re.search(r"/\d{14}([a-z]{2}_)?/.+", written)
    if tail and shape.endswith("/{time}/{url}") and archived.service.status is not ServiceStatus.DEPRECATED:
        return shape.removesuffix("/{time}/{url}").format_map(archived.parts) + tail[0]
    is_same_server = (
        archived.service.status is ServiceStatus.DEPRECATED or f"//{archived.parts['host']}/" in shape
    )
    return f"https://{written.partition('//')[2]}" if is_same_server else written
