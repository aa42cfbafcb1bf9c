"""The wiki bot: goes through the articles, scans their links, and repairs the dead."""
