"""The program of the process that reads HTML on a second core. It ends when its input does."""

import gc
import pickle
import signal
import sys
from contextlib import suppress

from linkspider.extract.html import read_html

SIZE_BYTES = 4


def framed(value: object) -> bytes:
    message = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(message).to_bytes(SIZE_BYTES) + message


def serve() -> None:
    """Its first answer says that it is ready."""
    signal.signal(
        signal.SIGINT, signal.SIG_IGN
    )  # Ctrl-C reaches the whole group, and is the crawl's to handle
    gc.freeze()
    answer = None
    with suppress(BrokenPipeError):
        while True:
            sys.stdout.buffer.write(framed(answer))
            sys.stdout.buffer.flush()
            if not (size := sys.stdin.buffer.read(SIZE_BYTES)):
                return
            answer = read_html(*pickle.loads(sys.stdin.buffer.read(int.from_bytes(size))))
