"""Finds the dead links of a site and mails each page's maintainer.

The names in `__all__` are the Python API; see docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from linkspider.compat import install_import_hook

__version__ = "0.1.0"
__all__ = [
    "CheckFailedError",
    "LinkItem",
    "LinkReport",
    "LinkspiderError",
    "SettingsError",
    "UnavailableError",
    "check",
    "check_async",
]

install_import_hook()

if TYPE_CHECKING:
    from linkspider.api import LinkReport, check, check_async
    from linkspider.errors import CheckFailedError, LinkspiderError, SettingsError, UnavailableError
    from linkspider.items import LinkItem
else:

    def __getattr__(name: str) -> object:
        """Import a public name when it is first used, since Scrapy is slow to load."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "errors" if name.endswith("Error") else "api"
        return getattr(import_module(f"{__name__}.{module}"), name)
