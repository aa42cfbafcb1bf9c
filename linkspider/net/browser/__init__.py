"""Renders pages in Chromium when the `render` setting asks for it."""
