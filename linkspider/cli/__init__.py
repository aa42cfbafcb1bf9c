"""The `linkspider` command. A subcommand's module is imported only when it runs: Scrapy is slow to load."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from linkspider.cli.arguments import parse_arguments
from linkspider.core.gc_tuning import tune_gc
from linkspider.errors import EXIT_ERROR, LinkspiderError, complain


def main(words: Sequence[str] | None = None) -> int:
    tune_gc()
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse_arguments(sys.argv[1:] if words is None else words)
        status: int = import_module(f"{__name__}.{arguments.command.replace('-', '_')}").run(arguments)
        sys.stdout.flush()
    except LinkspiderError as error:
        return complain(error)
    except KeyboardInterrupt:
        return complain("interrupted")
    except BrokenPipeError:
        # As under `| head`. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_ERROR
    return status
