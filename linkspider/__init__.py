"""Finds the dead links of a site and mails each page's maintainer."""

__version__ = "0.1.0"
