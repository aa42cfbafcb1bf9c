"""Wikitext in, references out; references and facts in, edits out. Nothing here touches the network."""
