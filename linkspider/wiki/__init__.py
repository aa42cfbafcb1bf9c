"""Support for MediaWiki wikis: an API client, a parser and writer of wikitext, and the bot that uses them."""
