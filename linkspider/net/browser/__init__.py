"""Renders pages in Chromium, for the setting `render`."""
