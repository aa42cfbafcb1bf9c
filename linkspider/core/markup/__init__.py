"""Where link targets stand in the text of HTML, Markdown and reStructuredText files."""
