"""Finds the external links in wikitext, MediaWiki's markup, and plans edits to them. Uses no network.

The markup that matters here:

    [https://example.org Label]     an external link; a bare URL is one too
    [[Title]]                       a wiki link, to another page of the wiki
    <ref name="a">...</ref>         a footnote
    {{Name |key=value}}             a call of a template, which the wiki replaces with that template's text
    {{Cite web |url=...}}           a citation template, with parameters for a link and its archived copy
    {{Webarchive |url=...}}         an archive template, which links to an archived copy
    {{Dead link}}                   a dead-link tag, which marks the link before it

Each wiki defines its own templates, so their names and parameters come from a `Profile`.

`article.parse_article` turns a page into `Reference` objects, `planner.EditPlanner` decides how each should
change, and `writer.ReferenceWriter` produces the new wikitext.
"""
