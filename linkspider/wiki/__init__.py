"""The MediaWiki bot: its API client, its wikitext parser, and the pass over the articles."""
