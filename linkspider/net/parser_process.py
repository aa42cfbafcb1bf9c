"""The program of the process that reads HTML on a second core. It ends when its input does."""

import pickle
import signal
import sys
from contextlib import suppress

from linkspider.core.gc_tuning import tune_gc

SIZE_BYTES = 4


def frame_message(value: object) -> tuple[bytes, bytes]:
    message = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(message).to_bytes(SIZE_BYTES), message


def serve() -> None:
    """Its first answer says that it is ready."""
    # Ctrl-C reaches the whole group, and is the crawl's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_gc()
    answer = None
    with suppress(BrokenPipeError):
        while True:
            sys.stdout.buffer.writelines(frame_message(answer))
            sys.stdout.buffer.flush()
            if not (size := sys.stdin.buffer.read(SIZE_BYTES)):
                return
            read, *arguments = pickle.loads(sys.stdin.buffer.read(int.from_bytes(size)))
            answer = read(*arguments)
