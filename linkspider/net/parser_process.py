"""The subprocess in which `PageParser` parses pages, and the format of its messages."""

import pickle
import signal
import sys
from contextlib import suppress

from linkspider.core.extract.nesting import NestingError
from linkspider.core.gc_tuning import tune_gc

SIZE_BYTES = 4  # the size of each message's length prefix


def frame_message(value: object) -> tuple[bytes, bytes]:
    """Pickle a value, and return its length prefix and its bytes."""
    message = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(message).to_bytes(SIZE_BYTES), message


def serve() -> None:
    """Run each (function, *arguments) message from stdin and write its result to stdout, until stdin ends.

    The first reply is None, and tells the parent that this process is ready.
    """
    # Ctrl-C reaches the whole process group, and the parent process handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_gc()
    reply = None
    with suppress(BrokenPipeError):
        while True:
            sys.stdout.buffer.writelines(frame_message(reply))
            sys.stdout.buffer.flush()
            size = sys.stdin.buffer.read(SIZE_BYTES)
            if not size:
                return
            parse, *arguments = pickle.loads(sys.stdin.buffer.read(int.from_bytes(size)))
            try:
                reply = parse(*arguments)
            except NestingError:
                reply = None  # The parent then tries the page itself, and gets the same error.
