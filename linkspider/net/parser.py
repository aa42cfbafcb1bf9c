"""Parses pages, using a subprocess once the site is large enough to justify starting one."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from linkspider.core.extract.document import Document
from linkspider.core.extract.html import RawPage, parse_page
from linkspider.net.parser_process import SIZE_BYTES, frame_message

_BYTES_BEFORE_STARTING = 500_000
_MAX_BACKLOG = 6  # with this many pages waiting for the subprocess, this process parses pages too
_MAX_LOCAL_PAGE_SIZE = 100_000  # bytes; larger pages still wait, so only one process needs their memory
_PROGRAM = "from linkspider.net.parser_process import serve; serve()"


class PageParser:
    """Parses pages in this process at first, and later mostly in a subprocess on a second core."""

    def __init__(self, ignore_selectors: Sequence[str]) -> None:
        self._selectors = ignore_selectors
        self._bytes_parsed = 0
        self._task: asyncio.Task[None] | None = None
        self._is_closed = False
        self._process: subprocess.Popen[bytes] | None = None
        self._writer: asyncio.StreamWriter | None = None  # set while the subprocess accepts pages
        self._waiting: deque[asyncio.Future[Document | None]] = deque()

    async def parse(
        self, page: RawPage, reader: Callable[[RawPage, Sequence[str]], Document] = parse_page
    ) -> Document:
        """Parse a page with `reader`, which must be picklable because it may run in the subprocess."""
        parse_locally = len(self._waiting) >= _MAX_BACKLOG and len(page.body) <= _MAX_LOCAL_PAGE_SIZE
        if self._writer and not (parse_locally or self._writer.is_closing()):
            self._writer.writelines(frame_message((reader, page, self._selectors)))
            future: asyncio.Future[Document | None] = asyncio.get_running_loop().create_future()
            self._waiting.append(future)
            document = await future
            if document:
                return document
        self._bytes_parsed += len(page.body)
        may_start = not (self._task or self._is_closed)
        if may_start and self._bytes_parsed > _BYTES_BEFORE_STARTING and _cpu_count() > 1:
            self._task = asyncio.create_task(self._run_subprocess())
        return reader(page, self._selectors)

    def close(self) -> None:
        """Stop the subprocess. Pages that are waiting for it, or come later, are parsed in this process."""
        self._writer = None
        self._is_closed = True
        for future in self._waiting:
            if not future.done():
                future.set_result(None)
        if self._process:
            self._process.kill()
            self._process.wait()

    async def _run_subprocess(self) -> None:
        """Start the subprocess and receive its results. If it fails, the crawl continues without it."""
        parent_socket, child_socket = socket.socketpair()
        # Under Scrapyd the package is in an egg that is only on this process's `sys.path`.
        env = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        try:
            with parent_socket, suppress(OSError, asyncio.IncompleteReadError):
                with child_socket:
                    command = [sys.executable, "-P", "-c", _PROGRAM]
                    self._process = subprocess.Popen(
                        command, stdin=child_socket.fileno(), stdout=child_socket.fileno(), env=env
                    )
                reader, writer = await asyncio.open_connection(sock=parent_socket.dup(), limit=1 << 20)
                with closing(writer):
                    await self._relay(reader, writer)
        finally:
            self.close()

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Pass each parsed document to the oldest waiting future. The subprocess replies in order."""
        await _next_message(reader)  # the first message says that the subprocess is ready
        self._writer = None if self._is_closed else writer
        while self._writer:
            document = pickle.loads(await _next_message(reader))
            future = self._waiting.popleft()
            if not future.done():
                future.set_result(document)


async def _next_message(stream: asyncio.StreamReader) -> bytes:
    return await stream.readexactly(int.from_bytes(await stream.readexactly(SIZE_BYTES)))


def _cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
