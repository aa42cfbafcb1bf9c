"""The wiki bot, which goes through a wiki's articles, checks their links and repairs the dead ones."""
