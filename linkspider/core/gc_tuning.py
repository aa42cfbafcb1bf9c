"""Tunes Python's garbage collector for large crawls."""

import gc


def tune_gc() -> None:
    """Make the garbage collector run less often, and skip the objects that exist so far.

    Imports and crawls create millions of long-lived objects, which it would otherwise scan again and again.
    """
    gc.freeze()
    gc.set_threshold(20_000, 50, 100)
