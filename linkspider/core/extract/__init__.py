"""Extracts links, anchors, text and metadata from pages, style sheets and sitemaps, with no I/O."""
