"""Has HTML read by a second process, once a site is large enough to repay starting one."""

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
_BACKLOG = 6  # pages, from which on this process reads some too
_MAX_LOCAL_PAGE_SIZE = 100_000  # bytes; the memory for a larger page is then needed only once
_PROGRAM = "from linkspider.net.parser_process import serve; serve()"


class PageParser:
    def __init__(self, ignore_selectors: Sequence[str]) -> None:
        self._selectors = ignore_selectors
        self._bytes = 0
        self._task: asyncio.Task[None] | None = None
        self._is_closed = False
        self._process: subprocess.Popen[bytes] | None = None
        self._worker: asyncio.StreamWriter | None = None
        self._waiting: deque[asyncio.Future[Document | None]] = deque()

    async def read(
        self, page: RawPage, reader: Callable[[RawPage, Sequence[str]], Document] = parse_page
    ) -> Document:
        helps_out = len(self._waiting) >= _BACKLOG and len(page.body) <= _MAX_LOCAL_PAGE_SIZE
        if self._worker and not (helps_out or self._worker.is_closing()):
            self._worker.writelines(frame_message((reader, page, self._selectors)))
            answer: asyncio.Future[Document | None] = asyncio.get_running_loop().create_future()
            self._waiting.append(answer)
            if document := await answer:
                return document
        self._bytes += len(page.body)
        if not (self._task or self._is_closed) and self._bytes > _BYTES_BEFORE_STARTING and _cores() > 1:
            self._task = asyncio.create_task(self._run_worker())
        return reader(page, self._selectors)

    def close(self) -> None:
        """Pages that still wait, or come later, are read here."""
        self._worker, self._is_closed = None, True
        for answer in (each for each in self._waiting if not each.done()):
            answer.set_result(None)
        if self._process:
            self._process.kill()
            self._process.wait()

    async def _run_worker(self) -> None:
        """The crawl goes on without it if it cannot start, or dies."""
        ours, theirs = socket.socketpair()
        # Under Scrapyd the package lies in an egg, which only this process's path names.
        env = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        try:
            with ours, suppress(OSError, asyncio.IncompleteReadError):
                with theirs:
                    command = [sys.executable, "-P", "-c", _PROGRAM]
                    self._process = subprocess.Popen(
                        command, stdin=theirs.fileno(), stdout=theirs.fileno(), env=env
                    )
                reader, writer = await asyncio.open_connection(sock=ours.dup(), limit=1 << 20)
                with closing(writer):
                    await self._relay(reader, writer)
        finally:
            self.close()

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await _next_message(reader)
        self._worker = None if self._is_closed else writer
        while self._worker:
            document = pickle.loads(await _next_message(reader))
            if not (answer := self._waiting.popleft()).done():
                answer.set_result(document)


async def _next_message(stream: asyncio.StreamReader) -> bytes:
    return await stream.readexactly(int.from_bytes(await stream.readexactly(SIZE_BYTES)))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
