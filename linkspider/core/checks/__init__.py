"""Responses and failures in; a verdict, or the next request to make, out. Nothing here does I/O."""
