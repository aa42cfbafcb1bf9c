"""Failures that are the user's to mend. Each is shown as one line, without a traceback."""


class LinkspiderError(Exception):
    """A command cannot do its job."""


class SettingsError(LinkspiderError):
    """A setting is unknown, missing or wrong."""
