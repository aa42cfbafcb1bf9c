"""Gives each link of one <ref>, or of one line, the tags and archive links that belong to it."""

import re
from collections.abc import Sequence

from linkspider.archives.addresses import same_page
from linkspider.wikitext.calls import COMMENT, OPAQUE, TEMPLATE, Call, Span
from linkspider.wikitext.dialect import Dialect, Mark
from linkspider.wikitext.layout import Layout
from linkspider.wikitext.links import holds_url, target_of
from linkspider.wikitext.profile import ArchiveTemplate
from linkspider.wikitext.references import Copy, Reference, Tag

_BROKEN_MARKUP = re.compile(r"\{\{|\}\}|\[\[|</?ref\b", re.IGNORECASE)
_ANY_URL = re.compile(r"""https?://[^\s\]\[<>"|{}\x00-\x20]+""")
_UNREAD_LINK = re.compile(r"\[?(?:\b[a-z]+://|(?<=\[)//|\bmailto:)\S*", re.IGNORECASE)
DEAD_MARKS = (Mark.DEAD, Mark.PERMANENTLY_DEAD)


class Scope:
    def __init__(self, span: Span, layout: Layout, dialect: Dialect) -> None:
        self.span = span
        self.references: list[Reference] = []
        self.calls: list[Call] = []  # those that hold no reference
        self._layout = layout
        self._dialect = dialect

    def settle(self) -> list[Reference]:
        self.references.sort(key=lambda reference: reference.span.start)
        self._join_archives()
        if not self.references:
            return []
        for call in self.calls:
            self._add_mark(call)
        self._add_text_tags()
        if _BROKEN_MARKUP.search(self.span.of(self._layout.prose)):
            for reference in self.references:
                reference.flaw = "the markup around it is broken"
        self._add_unread_archives()
        return self.references

    def _join_archives(self) -> None:
        """An archive link beside its original is one reference with it."""
        for archive in [each for each in self.references if each.is_recovered and not each.citation]:
            originals = [each for each in self.references if not each.is_recovered]
            owners = [each for each in originals if archive.url and same_page(each.url, archive.url)]
            if archive.call and getattr(archive.call.role, "stands_alone", False):
                for owner in (each for each in owners if not each.copy):
                    owner.copy, owner.flaw = archive.copy, "it has an archive link nearby"
                continue
            owners = owners or [each for each in originals if self._is_followed_by(each, archive)]
            for owner in owners:
                if owner.copy:
                    owner.flaw = "it has several archive links"
                else:
                    owner.copy, owner.flaw = archive.copy, owner.flaw or archive.flaw
            for owner in owners if len(owners) > 1 else ():
                owner.flaw = "it shares its archive link with another"
            if owners:
                self.references.remove(archive)

    def _is_followed_by(self, link: Reference, archive: Reference) -> bool:
        """An archive template with no title of its own claims to be a copy of the link just before it."""
        template = archive.call.role if archive.call else None
        if not isinstance(template, ArchiveTemplate) or archive.label:
            return False
        between = self._layout.prose[link.span.end : archive.span.start]
        return link.span.end <= archive.span.start and not between.strip(f" .,;({COMMENT}")

    def _owner_of(self, span: Span) -> Reference:
        """The link before it, or else the one after."""
        before = [each for each in self.references if each.span.start < span.start]
        return (
            next(each for each in self.references if each.span == before[-1].span)
            if before
            else self.references[0]
        )

    def _add_mark(self, call: Call) -> None:
        owner = self._owner_of(call.span)
        if call.role is Mark.PAYWALL:
            owner.is_paywalled = True
        elif call.role is Mark.IGNORE:
            owner.is_ignored = True
        elif call.role in DEAD_MARKS:
            permanent = self._dialect.profile.marks.permanent
            says_so = all(call.value([name]).lower() not in ("", "no", "false") for name in permanent)
            tag = Tag(call.span, call, is_permanent=says_so or call.role is Mark.PERMANENTLY_DEAD)
            named = (target_of(call.value(["url"])) or "").partition("#")[0]
            meant = [each for each in self.references if named and same_page(each.url, named)]
            if meant:
                (owner if owner in meant else meant[0]).tags.append(tag)
            elif not named:
                self._add_tag(owner, tag)

    def _add_text_tags(self) -> None:
        texts = self._dialect.profile.marks.dead_texts
        text, prose = self._layout.text, self._layout.prose
        for found in (
            re.compile("|".join(map(re.escape, texts)), re.IGNORECASE).finditer(text, *self.span)
            if texts
            else ()
        ):
            span = Span(*found.span())
            owner = self._owner_of(span)
            # Anywhere but right after a link, these are just words; as they are in a comment or a template.
            is_next = owner.span.end <= span.start and not prose[owner.span.end : span.start].strip(" .,")
            if is_next and span.of(prose).strip(COMMENT + OPAQUE + TEMPLATE):
                self._add_tag(owner, Tag(span, None, is_permanent=True))

    def _add_tag(self, owner: Reference, tag: Tag) -> None:
        """A template or a link that we do not read may be what the tag is about."""
        follows = owner.span.start < tag.span.start
        around = Span(owner.span.end, tag.span.start) if follows else Span(self.span.start, owner.span.start)
        strangers = any(call.role is None and around.holds(call.span) for call in self.calls) or any(
            not (owner.copy and owner.copy.span and found.start() <= owner.copy.span.start < found.end())
            for found in _UNREAD_LINK.finditer(self._layout.source, *around)
            if self._layout.prose[found.start()] != TEMPLATE
        )
        if strangers or sum(each.span == owner.span for each in self.references) > 1:
            owner.flaw = "it is not clear which link its tag is about"
            return
        if owner.span.holds(tag.span):
            owner.flaw = "its tag is inside its brackets"
        owner.tags.append(tag)

    def _add_unread_archives(self) -> None:
        """One that may be a link's copy, wherever it stands nearby, must not be joined by a second."""
        lacking = [each for each in self.references if each.copy is None]
        unknown = " ".join(call.span.of(self._layout.source) for call in self.calls if call.role is None)
        is_stray = any(each.copy and not each.url for each in self.references)
        for reference in lacking:
            if is_stray or (reference.written and holds_url(unknown, reference.written)):
                reference.flaw = reference.flaw or "it may have an archive link nearby"
        written = _ANY_URL.findall(self.span.of(self._layout.source))
        if len(written) < 2 and all(each.written in written for each in lacking):
            return
        spoken_for = {each.copy.url for each in self.references if each.copy}
        for url in filter(None, map(target_of, written)) if lacking else ():
            if archived := self._dialect.services.read(url):
                may_be_any = archived.original is None and url not in spoken_for
                for reference in (each for each in lacking if may_be_any or archived.is_copy_of(each.url)):
                    reference.copy, reference.flaw = Copy(url), "it has an archive link nearby"


def is_only_a_link(reference: Reference, layout: Layout, others: Sequence[Reference]) -> bool:
    """Whether a citation template could take the place of its whole <ref>, with nothing lost."""
    ref, label = reference.ref, reference.label_span
    if ref is None or label is None or len(others) > 1 or reference.copy:
        return False
    rest = list(ref.content.of(layout.text))
    for start, end in (reference.span, *(tag.span for tag in reference.tags if ref.content.holds(tag.span))):
        rest[start - ref.content.start : end - ref.content.start] = " " * (end - start)
    is_plain = label.of(layout.prose) == label.of(layout.text) and "''" not in reference.label
    return bool(reference.label) and is_plain and not "".join(rest).strip()
