"""Works out which link each dead-link tag, marker template and archive link belongs to.

In wikitext these are only written near their link. Where that is ambiguous, the reference gets an
`unsafe_reason`, and the bot does not edit it.
"""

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
    """The references and other templates in one footnote (<ref>), or in one line outside footnotes."""

    def __init__(self, span: Span, parsed: ParsedWikitext, dialect: WikiDialect) -> None:
        self.span = span
        self.references: list[Reference] = []
        self.calls: list[TemplateCall] = []  # the templates that contain no reference
        self._parsed = parsed
        self._dialect = dialect

    def resolve(self) -> list[Reference]:
        """Attach the scope's tags and archive links to its references, and return these in order."""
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
        """Merge each separate archive link into the reference to its original URL."""
        archives = [
            reference for reference in self.references if reference.is_archive_only and not reference.citation
        ]
        for archive in archives:
            originals = [reference for reference in self.references if not reference.is_archive_only]
            owners = [link for link in originals if archive.url and is_same_page(link.url, archive.url)]
            if archive.call and getattr(archive.call.role, "stands_alone", False):
                for owner in owners:
                    if not owner.archive_link:
                        owner.archive_link = archive.archive_link
                        owner.unsafe_reason = "it has an archive link nearby"
                continue
            owners = owners or [link for link in originals if self._is_followed_by(link, archive)]
            for owner in owners:
                if owner.archive_link:
                    owner.unsafe_reason = "it has several archive links"
                else:
                    owner.archive_link = archive.archive_link
                    owner.unsafe_reason = owner.unsafe_reason or archive.unsafe_reason
            if len(owners) > 1:
                for owner in owners:
                    owner.unsafe_reason = "it shares its archive link with another"
            if owners:
                self.references.remove(archive)

    def _is_followed_by(self, link: Reference, archive: Reference) -> bool:
        """Return True if `archive` is an archive template without a title that directly follows `link`.

        Readers take such a template for a copy of that link, whatever URL it has.
        """
        template = archive.call.role if archive.call else None
        if not isinstance(template, ArchiveTemplate) or archive.label:
            return False
        between = self._parsed.prose[link.span.end : archive.span.start]
        return link.span.end <= archive.span.start and not between.strip(f" .,;({COMMENT_MASK}")

    def _find_owner(self, span: Span) -> Reference:
        """Return the reference that a marker at `span` applies to: the one before it, or else the next."""
        before = [reference for reference in self.references if reference.span.start < span.start]
        if not before:
            return self.references[0]
        # All the links of one citation have the same span, and the first is its main link.
        return next(reference for reference in self.references if reference.span == before[-1].span)

    def _attach_marker(self, call: TemplateCall) -> None:
        owner = self._find_owner(call.span)
        if call.role is Marker.PAYWALL:
            owner.is_paywalled = True
        elif call.role is Marker.IGNORE:
            owner.is_ignored = True
        elif call.role in DEAD_MARKERS:
            permanent = self._dialect.profile.marks.permanent
            has_permanent_values = all(
                call.value([name]).lower() not in ("", "no", "false") for name in permanent
            )
            tag = DeadLinkTag(
                call.span, call, is_permanent=has_permanent_values or call.role is Marker.PERMANENTLY_DEAD
            )
            # Some tags name their link in a url parameter.
            tag_url = (url_from_wikitext(call.value(["url"])) or "").partition("#")[0]
            matching = [
                reference for reference in self.references if tag_url and is_same_page(reference.url, tag_url)
            ]
            if matching:
                target = owner if owner in matching else matching[0]
                target.tags.append(tag)
            elif not tag_url:
                self._attach_tag(owner, tag)

    def _attach_text_tags(self) -> None:
        """Attach the dead-link tags that are plain text, such as "(dead link)"."""
        texts = self._dialect.profile.marks.dead_texts
        if not texts:
            return
        text, prose = self._parsed.text, self._parsed.prose
        pattern = re.compile("|".join(map(re.escape, texts)), re.IGNORECASE)
        for found in pattern.finditer(text, *self.span):
            span = Span(*found.span())
            owner = self._find_owner(span)
            # The words are a tag only directly after a link, and not inside a comment or a template.
            is_next = owner.span.end <= span.start and not prose[owner.span.end : span.start].strip(" .,")
            if is_next and span.slice(prose).strip(COMMENT_MASK + OPAQUE_MASK + TEMPLATE_MASK):
                self._attach_tag(owner, DeadLinkTag(span, None, is_permanent=True))

    def _attach_tag(self, owner: Reference, tag: DeadLinkTag) -> None:
        """Give the tag to `owner`, or mark `owner` as unsafe if the tag may be about another link."""
        if owner.span.start < tag.span.start:
            gap = Span(owner.span.end, tag.span.start)
        else:
            gap = Span(self.span.start, owner.span.start)
        has_several_links = sum(reference.span == owner.span for reference in self.references) > 1
        if has_several_links or self._may_hold_other_link(gap, owner):
            owner.unsafe_reason = "it is not clear which link its tag is about"
            return
        if owner.span.contains(tag.span):
            owner.unsafe_reason = "its tag is inside its brackets"
        owner.tags.append(tag)

    def _may_hold_other_link(self, span: Span, owner: Reference) -> bool:
        """Return True if the span has an unknown template, or a link other than `owner`'s archive link."""
        if any(call.role is None and span.contains(call.span) for call in self.calls):
            return True
        archive_span = owner.archive_link.span if owner.archive_link else None
        return any(
            not (archive_span and found.start() <= archive_span.start < found.end())
            for found in _UNPARSED_LINK.finditer(self._parsed.masked_text, *span)
            if self._parsed.prose[found.start()] != TEMPLATE_MASK
        )

    def _flag_unparsed_archive_links(self) -> None:
        """Mark a reference as unsafe if its archive link may be elsewhere in the scope, in an unknown form.

        Otherwise the bot could add a second archive link.
        """
        unarchived = [reference for reference in self.references if reference.archive_link is None]
        unknown_templates = " ".join(
            call.span.slice(self._parsed.masked_text) for call in self.calls if call.role is None
        )
        has_unmatched_archive = any(
            reference.archive_link and not reference.url for reference in self.references
        )
        for reference in unarchived:
            if has_unmatched_archive or (
                reference.raw_url and contains_url(unknown_templates, reference.raw_url)
            ):
                reference.unsafe_reason = reference.unsafe_reason or "it may have an archive link nearby"
        written_urls = _ANY_URL.findall(self.span.slice(self._parsed.masked_text))
        if len(written_urls) < 2 and all(reference.raw_url in written_urls for reference in unarchived):
            return
        if not unarchived:
            return
        attached = {reference.archive_link.url for reference in self.references if reference.archive_link}
        for url in filter(None, map(url_from_wikitext, written_urls)):
            if archived := self._dialect.archive_url_parser.parse(url):
                # A short archive URL does not show its original, so it could be a copy of any link.
                may_be_any = archived.original is None and url not in attached
                for reference in unarchived:
                    if may_be_any or archived.is_copy_of(reference.url):
                        reference.archive_link = ArchiveLink(url)
                        reference.unsafe_reason = "it has an archive link nearby"


def can_convert_to_citation(
    reference: Reference, parsed: ParsedWikitext, scope_references: Sequence[Reference]
) -> bool:
    """Return True if a citation template could replace the whole content of its <ref>, with nothing lost."""
    ref, label = reference.ref, reference.label_span
    if ref is None or label is None or len(scope_references) > 1 or reference.archive_link:
        return False
    # Blank out the link and its tags, to see if the footnote has anything else in it.
    rest = list(ref.content.slice(parsed.text))
    for start, end in (
        reference.span,
        *(tag.span for tag in reference.tags if ref.content.contains(tag.span)),
    ):
        rest[start - ref.content.start : end - ref.content.start] = " " * (end - start)
    is_plain = label.slice(parsed.prose) == label.slice(parsed.text) and "''" not in reference.label
    return bool(reference.label) and is_plain and not "".join(rest).strip()
