"""The guard that keeps the test suite from connecting outside loopback."""

import socket
import sys

import pytest


def test_an_outside_address_is_refused_before_any_connection():
    with pytest.raises(PermissionError):
        sys.audit("socket.connect", None, ("192.0.2.1", 80))


def test_the_resolver_is_a_stub():
    assert socket.getaddrinfo("anything.test", 80)[0][4][0] == "127.0.0.1"


def test_the_guard_sees_the_connections_of_a_crawl(site, elsewhere, check):
    site.page(links=[elsewhere.serve("/")])

    with pytest.raises(AssertionError, match=f"connect to 127.0.0.1:{elsewhere.port}"):
        check(site, env={"GUARD_CLOSED_PORTS": f"[{elsewhere.port}]"})
    assert not elsewhere.seen
