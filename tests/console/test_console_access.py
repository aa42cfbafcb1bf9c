"""The console's authentication and authorization."""

import re

import pytest

from linkspider.config import Config
from linkspider.console.app import create_app
from linkspider.console.throttle import LoginThrottle
from linkspider.store import schema
from support.console import PASSWORD, Visitor, account, serving

ROUTES = [
    (method, re.sub("<[^>]+>", "1", rule.rule))
    for rule in create_app(Config()).url_map.iter_rules()
    for method in rule.methods & {"GET", "POST"}
    if rule.rule not in ("/login", "/style.css")
]
WRITE_ROUTES = [path for method, path in ROUTES if method == "POST" and path != "/logout"]


@pytest.fixture(scope="module")
def port(module_terminal):
    with serving(module_terminal) as port:
        first = Visitor(port).get("/login")
        assert "linkspider account add NAME" in first.text
        for name, role in {"chief": "admin", "reader": "view", "guessed": "view", "leaving": "admin"}.items():
            assert account(module_terminal, "add", name, "--role", role).status == 0
        yield port


def logged_in(port, name):
    visitor = Visitor(port)
    assert visitor.log_in(name).status == 303
    return visitor


def test_every_route_redirects_an_anonymous_visitor_to_the_login_page(port):
    responses = [Visitor(port).request(method, path) for method, path in [*ROUTES, ("GET", "/nowhere")]]

    assert len(WRITE_ROUTES) > 8
    assert {(each.status, each.headers["Location"].partition("?")[0]) for each in responses} == {
        (302, "/login")
    }


def test_a_change_needs_an_administrator_and_a_valid_csrf_token(port):
    admin, reader = logged_in(port, "chief"), logged_in(port, "reader")
    [readers_token] = reader.get("/audit").attributes("[name=csrf]", "value")
    link = {"url": "http://a.test/", "state": "permadead", "reach": "url"}

    for path in WRITE_ROUTES:
        refused = [reader.post(path, **link), admin.post(path, {"Sec-Fetch-Site": "same-site"}, **link)]
        refused += [admin.post(path, csrf=token, **link) for token in ("", "ä", readers_token)]
        assert {each.status for each in refused} == {403}, path

    assert "unknown" in reader.get("/link", url=link["url"]).text
    assert reader.get("/link", url=link["url"]).all("main button") == []
    assert admin.post("/link/pin", **link).status == 303
    assert Visitor(port).log_in("chief", csrf="").status == 403


def test_a_login_redirects_only_within_the_console(port):
    targets = ["/links?state=dead", "//evil.test/", "/\\evil.test", "https://evil.test/", "/\t/evil.test"]

    locations = [Visitor(port).log_in("chief", next=target).headers["Location"] for target in targets]

    assert locations == ["/links?state=dead", "/", "/", "/", "/"]


def test_a_session_ends_on_logout_password_change_or_account_removal(port, module_terminal):
    visitor = Visitor(port)
    visitor.get("/login")
    before = dict(visitor.cookies)
    assert "HttpOnly" in visitor.log_in("leaving").headers["Set-Cookie"] and visitor.cookies != before
    stolen = dict(visitor.cookies)
    visitor.post("/logout")
    visitor.cookies = stolen
    assert visitor.get("/").status == 302

    for words in (["password", "leaving"], ["remove", "leaving"]):
        visitor = logged_in(port, "leaving")
        account(module_terminal, *words)
        assert visitor.get("/").status == 302


def test_failed_logins_are_throttled_and_the_database_holds_no_password(port, module_terminal):
    visitor = Visitor(port)

    assert [visitor.log_in("guessed", "wrong").status for _ in range(3)] == [403] * 3
    assert any(visitor.log_in("guessed", "wrong").status == 429 for _ in range(5))

    token = logged_in(port, "chief").cookies["linkspider_login"]
    dump = str([module_terminal.query(f"SELECT * FROM {table}") for table in schema.metadata.tables])
    assert "scrypt:" in dump and PASSWORD not in dump and token not in dump


def test_one_visitor_behind_the_proxy_does_not_lock_out_the_others(port):
    guesser = {"headers": {"X-Forwarded-For": "192.0.2.7"}}

    assert any(Visitor(port).log_in(f"name{n}", "wrong", **guesser).status == 429 for n in range(15))
    assert Visitor(port).log_in("chief").status == 303


def test_the_login_delay_grows_and_one_address_cannot_try_many_names():
    throttle = LoginThrottle()

    assert [throttle.begin_attempt("a", "here", now) for now in (0, 0, 0, 0, 2, 2, 6, 6)] == [
        0,
        0,
        0,
        2,
        0,
        4,
        0,
        8,
    ]
    assert [throttle.begin_attempt(str(n), "there", 0) for n in range(11)] == [0] * 10 + [2]


def test_old_failed_logins_do_not_throttle_users_behind_one_proxy():
    throttle, waits = LoginThrottle(), []
    for now in range(0, 200_000, 1000):
        waits += [throttle.begin_attempt("a", "proxy", now), throttle.begin_attempt("a", "proxy", now + 5)]
        throttle.record_success("a", "proxy")

    assert set(waits) == {0}


def test_every_response_has_a_strict_content_security_policy(port):
    admin = logged_in(port, "chief")

    for response in (
        Visitor(port).get("/login"),
        admin.get("/"),
        admin.get("/nowhere"),
        admin.get("/link", url="::"),
    ):
        policy = response.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy and "script" not in policy


def test_invalid_account_and_serve_commands_give_clear_errors(port, module_terminal):
    def error(*words, **options):
        return account(module_terminal, *words, **options).error

    assert "at least 8" in error("add", "new", "--role=view", password="short")
    assert "--role view, or --role admin" in error("add", "new")
    assert "already" in error("add", "chief", "--role=view")
    assert "no account nobody" in error("remove", "nobody")
    assert "cannot listen" in module_terminal.run("serve", "--port", port).error
