"""Logging. Every message goes through the `linkspider` logger, and the commands attach a handler to it.

A command's result, such as the summary of a run, is logged to `linkspider.output`. On a terminal that goes
to standard output, and all other messages go to standard error.
"""

import io
import logging
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from linkspider.core.text import make_printable
from linkspider.errors import EXIT_ERROR, LinkspiderError, RunFinishedError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer
    from rich.console import Console

StyledLine = tuple[str, str]  # the text, and its Rich style on a terminal

logger = logging.getLogger("linkspider")
_output_logger = logger.getChild("output")


def log_output(lines: Iterable[StyledLine]) -> None:
    """Log the lines of a command's result."""
    for text, style in lines:
        _output_logger.info("%s", make_printable(text), extra={"style": style})


def log_error(error: object) -> int:
    """Log an error as one line, and return the exit status for it."""
    logger.error("%s", make_printable(str(error)))
    return error.status if isinstance(error, RunFinishedError) else EXIT_ERROR


def log_info(line: str) -> None:
    """Log one line of text, such as the progress of a command."""
    logger.info("%s", line)


def configure_logging(*handlers: logging.Handler, level: int | str = logging.INFO) -> None:
    """Send linkspider's messages to these handlers only. A command's result is logged at any level."""
    logger.handlers = list(handlers)
    logger.propagate = False
    logger.setLevel(level)
    _output_logger.setLevel(logging.INFO)


def shows_messages_on_terminal() -> bool:
    """Return True if informational messages are written to an interactive terminal."""
    has_handler = any(isinstance(handler, TerminalHandler) for handler in logger.handlers)
    return has_handler and logger.isEnabledFor(logging.INFO) and sys.stderr.isatty()


class PlainFormatter(logging.Formatter):
    """Formats a message with no time or logger name. Warnings and errors get a prefix."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        # A line break in a page's text could otherwise forge a line.
        text = make_printable(record.message)
        if record.levelno >= logging.ERROR:
            return f"linkspider: {text}"
        return f"Warning: {text}" if record.levelno >= logging.WARNING else text


class TerminalHandler(logging.Handler):
    """Writes a command's result to standard output, and other messages to standard error."""

    def __init__(self, use_stdout: bool = True) -> None:
        """Without `use_stdout`, the result goes to standard error too."""
        super().__init__()
        self.setFormatter(PlainFormatter())
        self._use_stdout = use_stdout

    def emit(self, record: logging.LogRecord) -> None:
        is_output = record.name == _output_logger.name
        stream = sys.stdout if is_output and self._use_stdout else sys.stderr
        # The reader may have gone, as `head` does, and the run must still finish.
        with suppress(BrokenPipeError):
            if is_output and stream.isatty():
                style = getattr(record, "style", "")
                _console(stream).out(self.format(record), style=style or None, highlight=False)
            else:
                _write_plain(stream, self.format(record))


def open_log_file(path: str) -> logging.Handler:
    """Return a handler that appends to a file what a terminal would show."""
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(PlainFormatter())
    return handler


class _StandardFile(io.FileIO):
    """Standard output or error, which discards all that follows a failed write."""

    error: OSError | None = None

    def write(self, data: "ReadableBuffer", /) -> int:
        if self.error is None:
            try:
                return super().write(data)
            except OSError as error:
                self.error = error
        return memoryview(data).nbytes


def protect_standard_streams() -> None:
    """Let a command finish its work even if its output cannot be written, as when `head` has exited."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # closed, as by `>&-`
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
        elif stream is getattr(sys, f"__{name}__") and not stream.isatty():
            stream.flush()
            buffer = io.BufferedWriter(_StandardFile(stream.fileno(), "w", closefd=False))
            line_buffering = stream.line_buffering or stream.write_through
            protected = io.TextIOWrapper(
                buffer, stream.encoding, stream.errors, line_buffering=line_buffering
            )
            setattr(sys, name, protected)


def flush_output() -> None:
    """Flush standard output. Raise an error if some was lost, unless its reader chose to stop reading."""
    sys.stdout.flush()
    file = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    if isinstance(file, _StandardFile) and file.error and not isinstance(file.error, ConnectionError):
        raise LinkspiderError(f"cannot write to standard output: {file.error.strerror}")


def _write_plain(stream: TextIO, text: str) -> None:
    text = text.replace("##[", "##%5B")  # CI runners take that for a command, anywhere in a line
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()


@cache
def _console(stream: TextIO) -> "Console":
    from rich.console import Console

    return Console(file=stream)
