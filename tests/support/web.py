"""Web servers that send the responses that a test sets up, and record the requests that they receive."""

import socket
import ssl
import struct
import time
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler
from threading import Event, Thread
from typing import NamedTuple

import trustme


@dataclass
class Reply:
    status: int = 200
    body: str | bytes = ""
    headers: dict = field(default_factory=dict)
    type: str | None = "text/html; charset=utf-8"
    delay: float = 0


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    at: float
    port: int  # the client's


def html(body="", title="A page", links=(), head=""):
    anchors = " ".join(f'<a href="{escape(link)}">link {n}</a>' for n, link in enumerate(links))
    return Reply(body=f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}{anchors}")


def redirect(location, status=302, **headers):
    return Reply(status, headers={"Location": location, **headers})


def hang(request):
    request.server.closed.wait(120)
    request.close_connection = True


def reset(request):
    request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    request.close_connection = True


def raw(data):
    def respond(request):
        request.wfile.write(data)
        request.close_connection = True

    return respond


def endless(chunk, media_type="text/html", pause=0):
    def respond(request):
        request.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\n\r\n".encode())
        while not request.server.closed.wait(pause):
            request.wfile.write(chunk)

    return respond


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        self.path = self.requestline.split()[1]  # the base class collapses leading slashes
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, dict(self.headers), time.monotonic(), self.client_address[1])
        self.server.seen.append(seen)
        if hold := self.server.holds.get(self.path):
            hold.wait(120)
        reply = self.server.reply_to(self)
        if reply is None:
            return
        time.sleep(reply.delay)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.type, "Content-Length": len(body), **reply.headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_CONNECT = respond

    def log_message(self, *_):
        pass


class Server:
    """An HTTP server on loopback that records its requests in `seen`.

    Each path has a reply: a `Reply`, a status, a function of the request, or a list of those, sent in order.
    """

    def __init__(self, host, tls=None, port=0):
        self.seen = []
        self.otherwise = 404  # the reply for every other path
        self.holds = {}  # paths that respond only once their event is set
        self.closed = Event()
        self._routes = {}
        self._tls = tls
        self._connections = []
        self._listener = socket.create_server(("127.0.0.1", port), backlog=256)
        self.port = self._listener.getsockname()[1]
        self.name = f"{host}:{self.port}"
        self.origin = f"{'https' if tls else 'http'}://{self.name}"
        Thread(target=self._accept, daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    def serve(self, path, get=200, head=None):
        self._routes[path] = {"GET": get, "HEAD": get if head is None else head}
        return self.url(path)

    def page(self, path="/", body="", **parts):
        return self.serve(path, html(body, **parts))

    def methods(self, path):
        return [request.method for request in self.seen if request.path == path]

    def paths(self):
        return [request.path for request in self.seen if request.path != "/robots.txt"]

    def reply_to(self, request):
        route = self._routes.get(request.path)
        reply = route.get(request.command, route["GET"]) if route else self.otherwise
        if isinstance(reply, list):
            reply = reply.pop(0) if len(reply) > 1 else reply[0]
        if callable(reply):
            reply = reply(request)
        return Reply(reply) if isinstance(reply, int) else reply

    def close(self):
        self.closed.set()
        for connection in (self._listener, *self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                Thread(target=self._talk, args=self._listener.accept(), daemon=True).start()

    def _talk(self, connection, address):
        self._connections.append(connection)
        with suppress(OSError), connection:
            if self._tls:
                with self._tls.wrap_socket(connection, server_side=True) as secured:
                    _Handler(secured, address, self)
            else:
                _Handler(connection, address, self)


class Web:
    """Makes servers, each under a name of its own, and certificates for them."""

    def __init__(self):
        self.authority = trustme.CA()
        self._servers = []

    def server(self, host=None, tls=None, port=0):
        """`tls` is True for a good certificate, or another certificate."""
        host = host or f"host{len(self._servers)}.test"
        certificate = self.authority.issue_cert(host) if tls is True else tls
        self._servers.append(Server(host, certificate and server_context(certificate), port))
        return self._servers[-1]

    def ca_file(self, folder):
        self.authority.cert_pem.write_to_path(folder / "authority.pem")
        return folder / "authority.pem"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.close()


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


def closed_port():
    """Return a closed port below the ephemeral range, so that no other test's server can take it."""
    return next(port for port in range(20_000, 20_100) if not is_listening(port))


def is_listening(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0
