"""Parses the files of a checked folder like pages, and adds the line numbers of their links."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from selectolax.lexbor import LexborHTMLParser

from linkspider.core import urls
from linkspider.core.extract.css import parse_css
from linkspider.core.extract.document import BUILT_ID_PREFIX, THIS_PAGE, Document, Link, LinkRow, PackedLinks
from linkspider.core.extract.hrefs import LinkCollector
from linkspider.core.extract.html import RawPage, parse_html, parse_page
from linkspider.core.folders import SiteFolder, to_reference_url
from linkspider.core.generators.links import GeneratorSource, drop_github_anchor, resolve_published_url
from linkspider.core.markup import pandoc, rst_page
from linkspider.core.markup.gfm import get_markdown_parser
from linkspider.core.markup.html import find_css_targets, scan_html
from linkspider.core.markup.ignore_comments import REASON_IGNORED, IgnoredSpans, may_have_ignore_comment
from linkspider.core.markup.markdown import MarkdownSource, dialect_of, heading_anchors
from linkspider.core.markup.source_links import SourceLinks, find_from_own_root
from linkspider.core.markup.targets import LineIndex, LinkTarget, TargetRole
from linkspider.core.markup.unchecked import TEMPLATE_SYNTAX, UncheckedKind, UncheckedLink
from linkspider.core.text import collapse_whitespace, truncate

_MAX_LABEL_LENGTH = 200
_ANY_ID = ("",)


def parse_html_file(
    page: RawPage, ignore_selectors: Sequence[str], folder: SiteFolder | None = None
) -> Document:
    generated = GeneratorSource.open(folder, page) if folder else None
    if generated:
        page = page._replace(body=generated.text.encode(errors="ignore"), encoding="utf-8")
    text = page.text()
    locator = _LinkLocator(folder, text, page.url, generated, page.encoding)

    def locate(links: Iterable[LinkRow]) -> Iterator[Link]:
        scan = scan_html(text, may_have_ignore_comment(text))
        return locator.locate(links, IgnoredSpans(text, scan.code_spans).mark(scan.targets))

    document = parse_page(page, ignore_selectors, locate)
    return generated.add_built_ids(document) if generated else document


def parse_css_file(page: RawPage, _: Sequence[str], folder: SiteFolder | None = None) -> Document:
    generated = GeneratorSource.open(folder, page) if folder else None
    text = generated.text if generated else page.text()
    document = parse_css(text, page.url)
    links = _LinkLocator(folder, text, page.url, generated).locate(
        document.links, list(find_css_targets(text))
    )
    return replace(document, links=PackedLinks.from_links(links))


def parse_markdown_file(folder: SiteFolder, page: RawPage, ignore_selectors: Sequence[str]) -> Document:
    """Parse a Markdown file, with the links and anchors that its site generator or else GitHub gives it."""
    generated, rules = GeneratorSource.open(folder, page), SourceLinks(folder, page.url)
    text = generated.text if generated else page.text()
    dialect = "mdx" if generated and generated.generator.reads_mdx else dialect_of(page.url)
    source = MarkdownSource(text, dialect)
    html, url = source.render_html(), page.url if generated else rules.base_url
    document = parse_html(html.encode(errors="ignore"), url, "utf-8", ignore_selectors)
    headings = [node.text() for node in LexborHTMLParser(html).css("h1, h2, h3, h4, h5, h6")]
    locator = _LinkLocator(folder, text, url, generated)
    targets = list(map(_normalize_href, source.find_targets()))
    links = locator.locate(document.links, targets)
    unchecked = source.unchecked
    if generated:
        document = _with_anchors(generated.add_built_ids(document), generated.anchors(source.tokens))
        if generated.generator.resolves_references:
            unchecked = list(map(_leave_reference_to_build, unchecked))
    else:
        document = _with_anchors(document, _github_anchors(headings, document.anchors))
        if dialect == "pandoc" or rules.is_quarto:
            built_ids = _ANY_ID if pandoc.has_generated_content(text) else pandoc.BUILT_IDS
            document = _with_anchors(document, pandoc.find_anchors(text, headings), built_ids)
            unchecked = [link for link in unchecked if not rules.names_heading(link.label, document.anchors)]
            unchecked += pandoc.find_cross_references(text)
        if rules.may_gain_anchors or (source.mdx and source.mdx.imports_pages):
            document = _with_anchors(document, (), _ANY_ID)
        in_full = {each.href.partition("#")[0] for each in targets if folder.base_url and "://" in each.href}
        links = (
            (link.url in in_full and resolve_published_url(folder, page.url, link))
            or drop_github_anchor(folder, rules.resolve(link, document.anchors))
            for link in links
        )
    return _as_page(document, [*links, *locator.locate_unchecked(unchecked)], headings)


def parse_rst_file(folder: SiteFolder, page: RawPage, _: Sequence[str]) -> Document:
    """Parse a reStructuredText file. Its anchors are those of Docutils, and those that GitHub shows."""
    text, rules = page.text(), SourceLinks(folder, page.url)
    source = rst_page.RstSource(text)
    document = parse_html(source.render_html().encode(errors="ignore"), rules.base_url, "utf-8", ())
    built_ids = _ANY_ID if source.has_generated_content else rst_page.BUILT_IDS
    document = _with_anchors(document, {*source.anchors, *_github_anchors(source.titles)}, built_ids)
    locator = _LinkLocator(folder, text, rules.base_url)
    links = [rules.resolve(link, document.anchors) for link in locator.locate(document.links, source.targets)]
    unchecked, lines = [], LineIndex(text)
    for each in source.find_unchecked():
        if each.document and (url := rules.find_sphinx_document(each.document)):
            links.append(Link(url, text=each.document, lines=[lines.line_number(each.start)]))
        else:
            unchecked.append(each)
    return _as_page(document, [*links, *locator.locate_unchecked(unchecked)], source.titles)


def _github_anchors(headings: list[str], ids: Iterable[str] = ()) -> set[str]:
    """Return the anchors as GitHub writes them. A link finds one of these in any case of letters."""
    return {f"user-content-{name}" for name in (*heading_anchors(headings), *ids)}


def _with_anchors(document: Document, anchors: Iterable[str], built_ids: Iterable[str] = ()) -> Document:
    """Add anchors, and the beginnings of ids that only a build can tell."""
    built = {BUILT_ID_PREFIX + start for start in built_ids}
    return replace(
        document, anchors=document.anchors.union(anchors), script_anchors=document.script_anchors | built
    )


def _as_page(document: Document, links: list[Link], headings: list[str]) -> Document:
    title = document.page_text.title
    if not title and headings:
        title = collapse_whitespace(headings[0])[:300]
    page_text = replace(document.page_text, title=title)
    return replace(document, links=PackedLinks.from_links(links), page_text=page_text, scripted=False)


def _leave_reference_to_build(link: UncheckedLink) -> UncheckedLink:
    is_reference = link.kind is UncheckedKind.UNDEFINED_REFERENCE
    return link._replace(kind=UncheckedKind.CROSS_REFERENCE) if is_reference else link


def _normalize_href(target: LinkTarget) -> LinkTarget:
    """Percent-encode a Markdown target's href as the renderer does, so that it matches the rendered link."""
    if target.syntax.is_html:
        return target
    return target._replace(href=get_markdown_parser().normalizeLink(target.href))


def _passed_over(kind: UncheckedKind, times: int = 1) -> Link:
    """Return a link that is only counted. It has neither a URL nor a fragment."""
    return Link(THIS_PAGE, kind=kind.value, times=times)


@dataclass
class _LinkLocator:
    """Joins the links that were extracted from a file with the places at which they are written."""

    folder: SiteFolder | None
    text: str
    url: str
    generated: GeneratorSource | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        self._lines = LineIndex(self.text)

    def locate(self, links: Iterable[LinkRow], targets: list[LinkTarget]) -> Iterator[Link]:
        """Yield the links with their `lines`. Ignored links and template expressions are passed over.

        The links of a `generated` file are also resolved again, by its generator.
        """
        written = self._group_by_link(targets)
        has_ignored = any(target.uneditable_reason == REASON_IGNORED for target in targets)
        for row in links:
            places = written[row[:2]]
            if has_ignored and (ignored := sum(each.uneditable_reason == REASON_IGNORED for each in places)):
                yield _passed_over(UncheckedKind.IGNORE_COMMENT, ignored)
                places = [each for each in places if each.uneditable_reason != REASON_IGNORED]
                if not places:
                    continue
                row = Link(*row)._replace(times=max(1, Link(*row).times - ignored))
            if TEMPLATE_SYNTAX.search(row[0] + row[1]) and not row[0].startswith("data:"):
                yield _passed_over(UncheckedKind.TEMPLATE, Link(*row).times)
            elif self.generated:
                lines = [self._lines.line_number(each.start) for each in places]
                yield from self.generated.resolve(Link(*row), zip(places, lines, strict=True))
            else:
                yield self._locate_plain_link(row, places)

    def _locate_plain_link(self, row: LinkRow, places: list[LinkTarget]) -> Link:
        """Return a link with its lines. One that is written from the root gets the URL that this means."""
        url, fragment, text, kind, before, _, *rest = row
        lines, is_from_root = set(), False
        for target in places:
            lines.add(self._lines.line_number(target.start))
            is_from_root |= target.href.startswith("/")
        if is_from_root and self.folder:
            url = find_from_own_root(self.folder, self.url, url)
        return Link(url, fragment, text, kind, before, sorted(lines), *rest)

    def _group_by_link(self, targets: list[LinkTarget]) -> dict[tuple[str, str], list[LinkTarget]]:
        """Return the targets by the URL and fragment that they resolve to."""
        base_role, media_role = TargetRole.BASE, TargetRole.MEDIA  # an enum's members are slow to look up
        bases = (urls.resolve(self.url, target.href) for target in targets if target.role is base_role)
        base = next(bases, None)
        collector = LinkCollector(self.url, base if base and urls.is_web_url(base) else None, self.encoding)
        written, resolve = defaultdict(list), cache(collector.resolve)
        for target in targets:
            written[resolve(target.href)].append(target)
            # The shapes of an SVG are not checked, so the extracted link may have lost its fragment.
            if target.role is media_role and ".svg#" in target.href:
                written[resolve(target.href.partition("#")[0] or target.href)].append(target)
        return written

    def locate_unchecked(self, links: Iterable[UncheckedLink]) -> Iterator[Link]:
        for link in links:
            if link.kind is UncheckedKind.UNDEFINED_REFERENCE:
                line = self._lines.line_number(link.start)
                lines = [self.generated.file_line(line) if self.generated else line]
                label, text = (truncate(each, _MAX_LABEL_LENGTH) for each in (link.label, link.text))
                yield Link(to_reference_url(label), text=collapse_whitespace(text), lines=lines)
            else:
                yield _passed_over(link.kind)
