"""Gives each link of one <ref>, or of one line, the tags and archive links that belong to it."""

import re
from collections.abc import Sequence

from linkspider.archives.archive_urls import is_same_page
from linkspider.wiki.wikitext.dialect import Marker, WikiDialect
from linkspider.wiki.wikitext.external_links import contains_url, url_from_wikitext
from linkspider.wiki.wikitext.parser import ParsedWikitext
from linkspider.wiki.wikitext.profile import ArchiveTemplate
from linkspider.wiki.wikitext.references import ArchiveLink, DeadLinkTag, Reference
from linkspider.wiki.wikitext.template_calls import (
    COMMENT_MASK,
    OPAQUE_MASK,
    TEMPLATE_MASK,
    Span,
    TemplateCall,
)

_BROKEN_MARKUP = re.compile(r"\{\{|\}\}|\[\[|</?ref\b", re.IGNORECASE)
_ANY_URL = re.compile(r"""https?://[^\s\]\[<>"|{}\x00-\x20]+""")
_UNPARSED_LINK = re.compile(r"\[?(?:\b[a-z]+://|(?<=\[)//|\bmailto:)\S*", re.IGNORECASE)
DEAD_MARKERS = (Marker.DEAD, Marker.PERMANENTLY_DEAD)


class ReferenceScope:
    def __init__(self, span: Span, layout: ParsedWikitext, dialect: WikiDialect) -> None:
        self.span = span
        self.references: list[Reference] = []
        self.calls: list[TemplateCall] = []  # those that hold no reference
        self._parsed = layout
        self._dialect = dialect

    def resolve(self) -> list[Reference]:
        self.references.sort(key=lambda reference: reference.span.start)
        self._attach_archive_links()
        if not self.references:
            return []
        for call in self.calls:
            self._attach_marker(call)
        self._attach_text_tags()
        if _BROKEN_MARKUP.search(self.span.slice(self._parsed.prose)):
            for reference in self.references:
                reference.unsafe_reason = "the markup around it is broken"
        self._flag_unparsed_archive_links()
        return self.references

    def _attach_archive_links(self) -> None:
        """An archive link beside its original is one reference with it."""
        for archive in [each for each in self.references if each.is_archive_only and not each.citation]:
            originals = [each for each in self.references if not each.is_archive_only]
            owners = [each for each in originals if archive.url and is_same_page(each.url, archive.url)]
            if archive.call and getattr(archive.call.role, "stands_alone", False):
                for owner in (each for each in owners if not each.archive_link):
                    owner.archive_link, owner.unsafe_reason = (
                        archive.archive_link,
                        "it has an archive link nearby",
                    )
                continue
            owners = owners or [each for each in originals if self._is_followed_by(each, archive)]
            for owner in owners:
                if owner.archive_link:
                    owner.unsafe_reason = "it has several archive links"
                else:
                    owner.archive_link, owner.unsafe_reason = (
                        archive.archive_link,
                        owner.unsafe_reason or archive.unsafe_reason,
                    )
            for owner in owners if len(owners) > 1 else ():
                owner.unsafe_reason = "it shares its archive link with another"
            if owners:
                self.references.remove(archive)

    def _is_followed_by(self, link: Reference, archive: Reference) -> bool:
        """An archive template with no title of its own claims to be a copy of the link just before it."""
        template = archive.call.role if archive.call else None
        if not isinstance(template, ArchiveTemplate) or archive.label:
            return False
        between = self._parsed.prose[link.span.end : archive.span.start]
        return link.span.end <= archive.span.start and not between.strip(f" .,;({COMMENT_MASK}")

    def _find_owner(self, span: Span) -> Reference:
        """The link before it, or else the one after."""
        before = [each for each in self.references if each.span.start < span.start]
        return (
            next(each for each in self.references if each.span == before[-1].span)
            if before
            else self.references[0]
        )

    def _attach_marker(self, call: TemplateCall) -> None:
        owner = self._find_owner(call.span)
        if call.role is Marker.PAYWALL:
            owner.is_paywalled = True
        elif call.role is Marker.IGNORE:
            owner.is_ignored = True
        elif call.role in DEAD_MARKERS:
            permanent = self._dialect.profile.marks.permanent
            says_so = all(call.value([name]).lower() not in ("", "no", "false") for name in permanent)
            tag = DeadLinkTag(call.span, call, is_permanent=says_so or call.role is Marker.PERMANENTLY_DEAD)
            named = (url_from_wikitext(call.value(["url"])) or "").partition("#")[0]
            meant = [each for each in self.references if named and is_same_page(each.url, named)]
            if meant:
                (owner if owner in meant else meant[0]).tags.append(tag)
            elif not named:
                self._attach_tag(owner, tag)

    def _attach_text_tags(self) -> None:
        texts = self._dialect.profile.marks.dead_texts
        text, prose = self._parsed.text, self._parsed.prose
        for found in (
            re.compile("|".join(map(re.escape, texts)), re.IGNORECASE).finditer(text, *self.span)
            if texts
            else ()
        ):
            span = Span(*found.span())
            owner = self._find_owner(span)
            # Anywhere but right after a link, these are just words; as they are in a comment or a template.
            is_next = owner.span.end <= span.start and not prose[owner.span.end : span.start].strip(" .,")
            if is_next and span.slice(prose).strip(COMMENT_MASK + OPAQUE_MASK + TEMPLATE_MASK):
                self._attach_tag(owner, DeadLinkTag(span, None, is_permanent=True))

    def _attach_tag(self, owner: Reference, tag: DeadLinkTag) -> None:
        """A template or a link that we do not read may be what the tag is about."""
        follows = owner.span.start < tag.span.start
        around = Span(owner.span.end, tag.span.start) if follows else Span(self.span.start, owner.span.start)
        strangers = any(call.role is None and around.contains(call.span) for call in self.calls) or any(
            not (
                owner.archive_link
                and owner.archive_link.span
                and found.start() <= owner.archive_link.span.start < found.end()
            )
            for found in _UNPARSED_LINK.finditer(self._parsed.masked_text, *around)
            if self._parsed.prose[found.start()] != TEMPLATE_MASK
        )
        if strangers or sum(each.span == owner.span for each in self.references) > 1:
            owner.unsafe_reason = "it is not clear which link its tag is about"
            return
        if owner.span.contains(tag.span):
            owner.unsafe_reason = "its tag is inside its brackets"
        owner.tags.append(tag)

    def _flag_unparsed_archive_links(self) -> None:
        """One that may be a link's copy, wherever it stands nearby, must not be joined by a second."""
        lacking = [each for each in self.references if each.archive_link is None]
        unknown = " ".join(
            call.span.slice(self._parsed.masked_text) for call in self.calls if call.role is None
        )
        is_stray = any(each.archive_link and not each.url for each in self.references)
        for reference in lacking:
            if is_stray or (reference.raw_url and contains_url(unknown, reference.raw_url)):
                reference.unsafe_reason = reference.unsafe_reason or "it may have an archive link nearby"
        written = _ANY_URL.findall(self.span.slice(self._parsed.masked_text))
        if len(written) < 2 and all(each.raw_url in written for each in lacking):
            return
        spoken_for = {each.archive_link.url for each in self.references if each.archive_link}
        for url in filter(None, map(url_from_wikitext, written)) if lacking else ():
            if archived := self._dialect.services.parse(url):
                may_be_any = archived.original is None and url not in spoken_for
                for reference in (each for each in lacking if may_be_any or archived.is_copy_of(each.url)):
                    reference.archive_link, reference.unsafe_reason = (
                        ArchiveLink(url),
                        "it has an archive link nearby",
                    )


def can_convert_to_citation(
    reference: Reference, layout: ParsedWikitext, others: Sequence[Reference]
) -> bool:
    """Whether a citation template could take the place of its whole <ref>, with nothing lost."""
    ref, label = reference.ref, reference.label_span
    if ref is None or label is None or len(others) > 1 or reference.archive_link:
        return False
    rest = list(ref.content.slice(layout.text))
    for start, end in (
        reference.span,
        *(tag.span for tag in reference.tags if ref.content.contains(tag.span)),
    ):
        rest[start - ref.content.start : end - ref.content.start] = " " * (end - start)
    is_plain = label.slice(layout.prose) == label.slice(layout.text) and "''" not in reference.label
    return bool(reference.label) and is_plain and not "".join(rest).strip()
