"""Logins, secrets, proxies and private addresses."""

import socket
from base64 import b64encode
from contextlib import suppress
from threading import Thread

import pytest

from linkspider.core.checks.action_urls import is_action_url
from linkspider.core.urls import is_private_address
from support.web import closed_port, html, redirect

LOGIN_FORM = html('<h1>Log in</h1><input type="password">', "Log in")


def basic_auth(login):
    return f"Basic {b64encode(login.encode()).decode()}"


def test_secrets_are_sent_only_to_their_own_servers_and_never_written(site, elsewhere, web, check, tmp_path):
    forge, other_port = web.server(), web.server("site.test")
    front = html(links=["/out", "/port", forge.serve("/repo", redirect(elsewhere.serve("/repo"))), "/dead"])
    front.headers = {"Set-Cookie": "fresh=hunter5"}
    site.serve(
        "/", lambda request: front if request.headers["Authorization"] == basic_auth("me:hunter1") else 401
    )
    site.serve("/out", redirect(elsewhere.serve("/out")))
    site.serve("/port", redirect(other_port.serve("/port")))
    secrets = {
        "LINKSPIDER_COOKIE": "session=hunter2",
        "LINKSPIDER_HEADERS": '{"X-Key": "hunter3"}',
        "LINKSPIDER_HOST_HEADERS": f'{{"{forge.name}": {{"Authorization": "token hunter4"}}}}',
        "LINKSPIDER_SMTP": f"smtp://me:hunter6@127.0.0.1:{closed_port()}",
    }

    report = check(f"http://me:hunter1@{site.name}/", env=secrets, maintainer="admin@site.test")

    assert report.urls("broken") == {site.url("/dead")}
    assert all(
        "session=hunter2" in seen.headers["Cookie"] and seen.headers["X-Key"] == "hunter3"
        for seen in site.seen
    )
    assert [seen.headers["Authorization"] for seen in forge.seen] == ["token hunter4"]
    assert (len(elsewhere.seen), len(other_port.seen)) == (2, 1)
    for seen in elsewhere.seen + other_port.seen:
        assert not {"Authorization", "Cookie", "X-Key"} & seen.headers.keys()
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"hunter" not in written + (report.stdout + report.stderr).encode()


def test_a_logged_in_crawl_requests_no_action_urls(site, check):
    site.page(
        links=["/logout", "/posts/3/delete", site.serve("/bye", redirect("/signout")), site.page("/posts/3")]
    )

    report = check(site, cookie="session=1")

    assert sorted(site.paths()) == ["/", "/bye", "/posts/3"]
    assert report[site.url("/logout")].reason == "action"


@pytest.mark.parametrize(
    "path",
    [
        *(
            "/logout",
            "/users/sign_out",
            "/wp-login.php?action=logout&_wpnonce=1",
            "/item/3/delete/",
            "/deleteUser?id=1",
        ),
        *("/w/index.php?title=Special:UserLogout", "/cart?remove=2", "/confirm?token=abc", "/x?do=purge"),
        *("/auth/logout;jsessionid=1", "/dologout", "/deleteuser.php", "/delete_user_from_group?id=1"),
        *("/account/close", "/inbox/mark-all-read"),
    ],
)
def test_action_urls_are_detected(path):
    assert is_action_url(f"https://site.test{path}")


@pytest.mark.parametrize(
    "path",
    [
        "/blog/how-to-delete-your-account",
        "/css/reset.css",
        "/catalogue?page=2",
        "/x?action=view",
        "/blogout",
        "/news/close-to-home",
        "/delivery",
        "/wiki/Block_and_tackle_systems",
        "/bank",
    ],
)
def test_harmless_urls_are_not_action_urls(path):
    assert not is_action_url(f"https://site.test{path}")


@pytest.mark.parametrize("refusal", [401, redirect("/login"), LOGIN_FORM], ids=["401", "redirect", "form"])
def test_an_expired_session_fails_the_run(site, check, refusal):
    site.serve("/login", LOGIN_FORM)
    page = html("<p>Members only</p>", links=[f"/{n}" for n in range(30)])
    site.otherwise = lambda _: page if len(site.seen) < 10 else refusal

    report = check(site, cookie="session=1")

    assert "session has ended" in report.error
    assert report.urls("pending")
    assert not report.urls("unsure") | report.urls("broken")


def test_one_forbidden_page_does_not_mean_an_expired_session(site, check):
    site.page(links=[site.serve("/admin", 403), site.page("/fine")])

    report = check(site, auth="me:secret")

    assert (report.status, report.urls("unsure")) == (0, {site.url("/admin")})


def test_an_already_expired_session_fails_the_run_though_the_start_page_is_public(site, check):
    site.serve("/login", LOGIN_FORM)
    site.page(links=[f"/members/{name}" for name in "abcd"])
    members = html(links=["/dead"])
    for name in "abcd":
        site.serve(
            f"/members/{name}",
            lambda request: members if "new" in request.headers["Cookie"] else redirect("/login"),
        )

    assert "session has ended" in check(site, cookie="session=old").error
    renewed = check(site, cookie="session=new", resume=True)
    assert (renewed.urls("broken"), renewed.urls("unsure")) == ({site.url("/dead")}, set())


def test_a_one_time_page_is_not_evidence_of_an_expired_session(site, check):
    site.page(links=[site.serve("/welcome", [html(links=[site.serve("/admin", 403)]), redirect("/")])])

    assert check(site, cookie="session=1").status == 0


def test_a_login_box_on_the_start_page_does_not_fail_the_run(site, check):
    site.page(body='<header><input type="password"></header>', links=[site.page("/a")])

    assert check(site, auth="me:secret").status == 0


def test_a_cookie_that_the_site_renews_replaces_the_configured_one(site, check):
    front = html(links=[site.page("/a")])
    front.headers = {"Set-Cookie": "session=2"}
    site.serve("/", front)

    check(site, cookie="session=1; theme=dark")

    assert site.seen[-1].headers["Cookie"] == "theme=dark; session=2"


def test_without_allow_private_offsite_loopback_addresses_are_not_requested(site, elsewhere, check):
    hosts = (
        "127.0.0.1",
        "localhost",
        "elsewhere.test",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
        "[::1]",
    )
    targets = [f"http://{host}:{elsewhere.port}/{n}" for n, host in enumerate(hosts)]
    site.page(
        links=targets + [site.serve(f"/jump{n}", redirect(url + "/x")) for n, url in enumerate(targets)]
    )

    report = check(site, allow_private=False)

    assert not elsewhere.seen
    assert [record.reason for record in report.records[1:]] == ["private-address"] * 2 * len(hosts)


@pytest.mark.parametrize(
    "host", ["10.0.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "[fe80::1]", "[fd00::1]"]
)
def test_private_address_ranges_are_detected(host):
    assert is_private_address(host)


def tunnel(request):
    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    with socket.create_connection(("127.0.0.1", int(request.path.rpartition(":")[2]))) as upstream:
        request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        Thread(target=pump, args=(upstream, request.connection), daemon=True).start()
        pump(request.connection, upstream)
    request.close_connection = True


def test_proxies_from_the_environment_are_used(site, web, check, tmp_path):
    proxy, secure = web.server("127.0.0.1"), web.server(tls=True)
    proxy.serve("http://gone.example.org/only-the-proxy-knows")
    proxy.serve(secure.name, tunnel)
    site.page(links=["http://gone.example.org/only-the-proxy-knows", secure.serve("/")])
    proxy_url = f"http://me:secret@{proxy.name}"

    env = {"http_proxy": proxy_url, "https_proxy": proxy_url, "no_proxy": "site.test"}
    report = check(site, env=env, ca_file=web.ca_file(tmp_path))

    assert len(report.urls("ok")) == 3
    assert [seen.headers["Proxy-Authorization"] for seen in proxy.seen] == [basic_auth("me:secret")] * 2
    assert "Proxy-Authorization" not in secure.seen[0].headers


def test_an_unreachable_proxy_makes_links_unsure_not_broken(site, elsewhere, check):
    site.page(links=[elsewhere.serve("/")])

    report = check(site, env={"http_proxy": f"http://127.0.0.1:{closed_port()}", "no_proxy": "site.test"})

    assert (report[elsewhere.url()].verdict, report[elsewhere.url()].reason) == ("unsure", "proxy-failure")
