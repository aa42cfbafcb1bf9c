"""Finds the browser, and says how to start it."""

import shutil
import sys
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
    # We answer all its requests, so the browser itself gets no network at all.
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
    if not find_spec("scrapy_playwright"):
        raise LinkspiderError(
            f"render={config.render} needs a package: {sys.executable} -m pip install scrapy-playwright"
        )
    program = next(
        filter(None, map(shutil.which, [config.browser] if config.browser else _PROGRAM_NAMES)), None
    )
    if program is None:
        missing = (
            f"browser: there is no program {config.browser}" if config.browser else "no browser is on PATH"
        )
        raise LinkspiderError(
            f"{missing}; render={config.render} needs Chromium: install it, or set 'browser' to its path"
        )
    # Ctrl-C is ours to handle: the report is still to be written.
    return {"executable_path": program, "args": _FLAGS, "handle_sigint": False, "timeout": 60_000}
