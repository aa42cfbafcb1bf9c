"""Decides what to change in an article, from its references and the facts about their links."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import Enum, auto
from typing import NamedTuple

from linkspider.archives.addresses import ArchiveUrl, same_page
from linkspider.archives.lookup import Snapshot
from linkspider.archives.services import Standing
from linkspider.wikitext.dialect import Dialect
from linkspider.wikitext.profile import ArchiveTemplate, Kind, Options
from linkspider.wikitext.references import Article, Copy, Reference
from linkspider.wikitext.writing import Splice, Writer


class Life(Enum):
    DEAD = auto()
    ALIVE = auto()
    UNDECIDED = auto()
    PAYWALLED = auto()  # never scanned, so only a tag can say that it is dead


class NoCopy(Enum):
    NONE = auto()  # every archive has said so
    UNKNOWN = auto()


class CopyWanted(NamedTuple):
    url: str
    written: str
    access_date: date | None
    is_live: bool


class CopyInDoubt(NamedTuple):
    """Is this URL, which tells nothing by itself, an archive's copy of that one?"""

    archive_url: str
    url: str


@dataclass
class Facts:
    """What planning asks for, and is not here, goes to `questions`. With the answers it is run again."""

    life_of: Callable[[str], Life]
    copies: dict[CopyWanted, Snapshot | NoCopy] = field(default_factory=dict)
    doubts: dict[CopyInDoubt, bool | None] = field(default_factory=dict)
    questions: dict[CopyWanted | CopyInDoubt, None] = field(default_factory=dict)


class Change(NamedTuple):
    url: str
    kind: Kind
    splices: list[Splice]
    archive_url: str = ""


class Needs(NamedTuple):
    """When an article may need a change: if one of some links is dead, if one is alive, or in any case."""

    if_dead: set[str]
    if_alive: set[str]
    anyway: bool


def applied(text: str, changes: Iterable[Change]) -> str:
    pieces, done = [], 0
    for span, new in sorted(splice for change in changes for splice in change.splices):
        pieces += [text[done : span.start], new]
        done = max(done, span.end)
    return "".join(pieces) + text[done:]


class Planner:
    def __init__(self, dialect: Dialect, options: Options, bot: str, now: datetime) -> None:
        self._dialect = dialect
        self._options = options
        self._bot = bot
        self._now = now
        self._wants_live = (
            options.archive_live or options.archive_save
        ) and dialect.profile.archives_on_live_links

    def changes(self, article: Article, facts: Facts) -> list[Change]:
        writer = Writer(article.layout, self._dialect, self._bot, self._now)
        fit = (each for each in article.references if not (each.flaw or each.is_ignored))
        planned = (self._change(reference, facts, writer) for reference in fit)
        return [change for change in planned if change and change.splices]

    def needs(self, article: Article) -> Needs:
        flawed = {each.url for each in article.references if each.flaw and not each.copy}
        anyway = self._affected(article, Life.UNDECIDED) or self._affected(article, Life.PAYWALLED)
        return Needs(
            self._affected(article, Life.DEAD) | flawed, self._affected(article, Life.ALIVE), bool(anyway)
        )

    def _affected(self, article: Article, life: Life) -> set[str]:
        facts = Facts(lambda url: life)
        return {change.url for change in self.changes(article, facts)} | {
            each.url for each in facts.questions
        }

    def _life_of(self, reference: Reference, facts: Facts) -> Life:
        life = facts.life_of(reference.url)
        is_believed = self._options.tag_override or life is Life.PAYWALLED
        return Life.DEAD if reference.is_tagged and is_believed else life

    def _change(self, reference: Reference, facts: Facts, writer: Writer) -> Change | None:
        life = self._life_of(reference, facts)
        if reference.copy:
            return self._with_copy(reference, reference.copy, life, facts, writer)
        url = reference.url
        if life is Life.ALIVE and reference.is_tagged:
            return Change(url, Kind.UNTAGGED, writer.untag(reference) + writer.clear_status(reference))
        if life is not Life.DEAD and not (life is Life.ALIVE and self._wants_live):
            return None
        copy = _best_copy(reference, life, facts)
        if isinstance(copy, Snapshot):
            splices = writer.add_copy(reference, copy, life is Life.DEAD, self._options.convert_to_cites)
            return Change(url, Kind.ARCHIVED, splices, copy.url)
        return (
            Change(url, Kind.TAGGED, writer.tag(reference))
            if copy is NoCopy.NONE and life is Life.DEAD
            else None
        )

    def _with_copy(
        self, reference: Reference, old: Copy, life: Life, facts: Facts, writer: Writer
    ) -> Change | None:
        if old.url is None:
            return None
        url, is_dead = reference.url, life is Life.DEAD
        archived = self._dialect.services.read(old.url)
        # An archive template that stands alone may name its original, and that can differ from its copy's.
        names_original = not reference.is_recovered or (
            reference.call is not None and reference.call is old.holder and reference.written
        )
        if names_original and self._is_wrong(reference, old.url, archived, is_dead, facts):
            copy = _best_copy(reference, life, facts)
            if not isinstance(copy, Snapshot) or copy.url == old.url.partition("#")[0]:
                return None
            return Change(url, Kind.REPLACED, writer.replace_copy(reference, old, copy, is_dead), copy.url)

        spelling = _spelling_of(old.written, archived)
        template = old.holder.role if old.holder else None
        is_outdated = isinstance(template, ArchiveTemplate) and template.deprecated
        if archived and archived.time and archived.original and (archived.is_exact or is_outdated):
            same = Snapshot(spelling.replace("&amp;", "&"), archived.time)
            if reference.is_recovered and reference.citation and not archived.flaw(self._now.timestamp()):
                return Change(
                    url, Kind.TIDIED, writer.move_copy_out_of_url(reference, archived.original, same)
                )
            if is_outdated and (splices := writer.replace_copy(reference, old, same, is_dead)):
                return Change(url, Kind.TIDIED, splices)
        mark_dead = is_dead and reference.is_declared_live and old.holder is reference.call
        splices = writer.respell_copy(reference, old, spelling, mark_dead)
        return Change(url, Kind.STATUS if mark_dead else Kind.TIDIED, splices)

    def _is_wrong(
        self, reference: Reference, url: str, archived: ArchiveUrl | None, is_dead: bool, facts: Facts
    ) -> bool:
        """Only if that can be told."""
        if archived is None or archived.lookup_url:
            # A short link is not worth a request to its service while the original works.
            if archived and not (is_dead and archived.service.standing is Standing.LIVE):
                return False
            question = CopyInDoubt(url, reference.url)
            if question not in facts.doubts:
                facts.questions[question] = None
            return facts.doubts.get(question) is False
        if archived.service.standing is Standing.DEFUNCT:
            return True
        if archived.original is None or archived.service.standing is Standing.DEPRECATED:
            return archived.original is not None and not _is_of(archived.original, reference)
        is_impossible = archived.is_exact and archived.flaw(self._now.timestamp()) is not None
        return is_impossible or not _is_of(archived.original, reference)


def _is_of(original: str, reference: Reference) -> bool:
    """A citation with several links may hold the copy of any."""
    others = (parameter.value for parameter in (reference.call.parameters if reference.call else ()))
    return any(same_page(original, url) for url in (reference.url, *others))


def _best_copy(reference: Reference, life: Life, facts: Facts) -> Snapshot | NoCopy:
    question = CopyWanted(reference.url, reference.written, reference.access_date, life is Life.ALIVE)
    if question not in facts.copies:
        facts.questions[question] = None
    return facts.copies.get(question, NoCopy.UNKNOWN)


def _spelling_of(written: str, archived: ArchiveUrl | None) -> str:
    """Over https if its service offers that, and at its successor if it has moved. The rest stays."""
    if archived is None or not archived.service.long_form.startswith("https:"):
        return written
    if written.lower().startswith("https:") and archived.service.standing is not Standing.MOVED:
        return written
    shape = archived.service.long_form
    tail = re.search(r"/\d{14}([a-z]{2}_)?/.+", written)
    if tail and shape.endswith("/{time}/{url}") and archived.service.standing is not Standing.DEPRECATED:
        return shape.removesuffix("/{time}/{url}").format_map(archived.parts) + tail[0]
    is_same_server = (
        archived.service.standing is Standing.DEPRECATED or f"//{archived.parts['host']}/" in shape
    )
    return f"https://{written.partition('//')[2]}" if is_same_server else written
