"""Finds the dead links of a site and mails each page's maintainer."""

from linkspider.compat import install_import_hook

__version__ = "0.1.0"

install_import_hook()
