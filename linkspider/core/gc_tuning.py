"""Python's collector of cyclic garbage."""

import gc


def tune_gc() -> None:
    """Imports and crawls make millions of objects that stay, and that it would visit again and again."""
    gc.freeze()
    gc.set_threshold(20_000, 50, 100)
