"""Failures that are the user's to mend. Each is shown as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

EXIT_ERROR = 2  # the exit status


class LinkspiderError(Exception):
    """A command cannot do its job."""


class SettingsError(LinkspiderError):
    """A setting is unknown, missing or wrong."""


class UnavailableError(LinkspiderError):
    """The database, Redis or Scrapyd does not answer, or refuses."""


class CheckFailedError(LinkspiderError):
    """A check began but has no usable result, for example because the start page could not be read."""


class UnknownReasonError(LinkspiderError, ValueError):
    """A reason code belongs to no verdict."""


class RunFinishedError(LinkspiderError):
    """A worker came when its run was reported. It exits as the others did."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def require_extra(setting: str, extra: str) -> Iterator[None]:
    """Around the import of an optional driver."""
    try:
        yield
    except ImportError:
        raise SettingsError(
            f"{setting}: its driver is not installed; in linkspider's folder, run pip install '.[{extra}]'"
        ) from None
