"""Failures that are the user's to mend. Each is shown as one line, without a traceback."""

import sys

from linkspider.text import printable

CANNOT_DO_JOB = 2  # the exit status


class LinkspiderError(Exception):
    """A command cannot do its job."""


class SettingsError(LinkspiderError):
    """A setting is unknown, missing or wrong."""


def complain(error: object) -> int:
    print(f"linkspider: {printable(str(error))}", file=sys.stderr)
    return CANNOT_DO_JOB
