"""Who gets into the console, and what they may do there."""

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
CHANGES = [path for method, path in ROUTES if method == "POST" and path != "/logout"]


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


def test_every_route_sends_a_stranger_to_the_login_page(port):
    answers = [Visitor(port).ask(method, path) for method, path in [*ROUTES, ("GET", "/nowhere")]]

    assert len(CHANGES) > 8
    assert {(each.status, each.headers["Location"].partition("?")[0]) for each in answers} == {
        (302, "/login")
    }


def test_a_change_needs_an_administrator_and_the_forms_own_token(port):
    chief, reader = logged_in(port, "chief"), logged_in(port, "reader")
    [readers_token] = reader.get("/audit").attributes("[name=csrf]", "value")
    link = {"url": "http://a.test/", "state": "permadead", "reach": "url"}

    for path in CHANGES:
        refused = [reader.post(path, **link), chief.post(path, {"Sec-Fetch-Site": "same-site"}, **link)]
        refused += [chief.post(path, csrf=token, **link) for token in ("", "ä", readers_token)]
        assert {each.status for each in refused} == {403}, path

    assert "unknown" in reader.get("/link", url=link["url"]).text
    assert reader.get("/link", url=link["url"]).all("main button") == []
    assert chief.post("/link/pin", **link).status == 303
    assert Visitor(port).log_in("chief", csrf="").status == 403


def test_a_login_leads_on_only_within_the_console(port):
    places = ["/links?state=dead", "//evil.test/", "/\\evil.test", "https://evil.test/", "/\t/evil.test"]

    onwards = [Visitor(port).log_in("chief", next=place).headers["Location"] for place in places]

    assert onwards == ["/links?state=dead", "/", "/", "/", "/"]


def test_a_login_ends_with_a_logout_a_new_password_or_the_account(port, module_terminal):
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


def test_guessing_is_slowed_and_the_database_holds_no_password(port, module_terminal):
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


def test_the_wait_grows_and_one_address_cannot_try_many_names():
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


def test_people_behind_one_proxy_do_not_pay_for_the_typing_errors_of_past_days():
    throttle, waits = LoginThrottle(), []
    for now in range(0, 200_000, 1000):
        waits += [throttle.begin_attempt("a", "proxy", now), throttle.begin_attempt("a", "proxy", now + 5)]
        throttle.record_success("a", "proxy")

    assert set(waits) == {0}


def test_every_answer_has_the_strict_policy(port):
    chief = logged_in(port, "chief")

    for shown in (
        Visitor(port).get("/login"),
        chief.get("/"),
        chief.get("/nowhere"),
        chief.get("/link", url="::"),
    ):
        policy = shown.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy and "script" not in policy


def test_bad_commands_are_named(port, module_terminal):
    def error(*words, **options):
        return account(module_terminal, *words, **options).error

    assert "at least 8" in error("add", "new", "--role=view", password="short")
    assert "--role view, or --role admin" in error("add", "new")
    assert "already" in error("add", "chief", "--role=view")
    assert "no account nobody" in error("remove", "nobody")
    assert "cannot listen" in module_terminal.run("serve", "--port", port).error
