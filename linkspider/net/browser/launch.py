"""Finds the Chromium executable, and builds the options for launching it."""

import shutil
import sys
from collections.abc import Iterable
from importlib.util import find_spec

from linkspider.config import Config
from linkspider.errors import LinkspiderError

_PROGRAM_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
)
_FLAGS = [
    # All the browser's requests are intercepted and sent through Scrapy, so it gets no network access.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
]


def launch_options(config: Config) -> dict[str, object]:
    """Return the value for PLAYWRIGHT_LAUNCH_OPTIONS.

    Raise LinkspiderError if scrapy-playwright or the browser is not installed.
    """
    if not find_spec("scrapy_playwright"):
        raise LinkspiderError(
            f"render={config.render} needs a package: {sys.executable} -m pip install scrapy-playwright"
        )
    program = _find_program([config.browser] if config.browser else _PROGRAM_NAMES)
    if program is None:
        missing = (
            f"browser: there is no program {config.browser}" if config.browser else "no browser is on PATH"
        )
        raise LinkspiderError(
            f"{missing}; render={config.render} needs Chromium: install it, or set 'browser' to its path"
        )
    # Playwright must leave Ctrl-C to us, because the report still has to be written.
    return {"executable_path": program, "args": _FLAGS, "handle_sigint": False, "timeout": 60_000}


def _find_program(names: Iterable[str]) -> str | None:
    for name in names:
        if path := shutil.which(name):
            return path
    return None
