"""A real pywb on loopback, serving a generated WARC file."""

import shutil
import socket
import subprocess
from contextlib import contextmanager
from uuid import uuid4

from support.running import PROJECT, require, wait_until
from support.web import is_listening

_INSTALL_HINT = "install pywb: python3 -m venv .venv-pywb && .venv-pywb/bin/pip install pywb 'setuptools<81'"


def _program(name):
    return require(shutil.which(name, path=PROJECT / ".venv-pywb/bin") or shutil.which(name), _INSTALL_HINT)


def _record(url, date, status, body):
    http = f"HTTP/1.1 {status} X\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    return (
        f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Record-ID: <{uuid4().urn}>\r\n"
        f"WARC-Date: {date}T00:00:00Z\r\n"
        f"WARC-Target-URI: {url}\r\nContent-Type: application/http; msgtype=response\r\n"
        f"Content-Length: {len(http)}\r\n\r\n{http}\r\n\r\n"
    ).encode("ascii")


@contextmanager
def pywb(terminal, captures):
    """Serve captures, each a (URL, date, status, body), and yield the URL of the collection."""
    (terminal.folder / "test.warc").write_bytes(b"".join(_record(*capture) for capture in captures))
    for words in (["init", "c"], ["add", "c", "test.warc"]):
        assert terminal.run(*words, program=[_program("wb-manager")]).status == 0
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = terminal.start("-b", "127.0.0.1", "-p", port, program=[_program("wayback")], **quiet)
    try:
        wait_until(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}/c"
    finally:
        server.kill()
        server.wait()
