"""The client of a MediaWiki wiki, over a fetch function that it is given."""
