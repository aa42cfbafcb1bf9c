"""The management console: pages that are rendered on the server, with no script."""
