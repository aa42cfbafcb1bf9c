"""The recipients and contents of mails, and their delivery over SMTP."""

import ssl

import pytest

from support.running import mail_body
from support.smtp import accepting, mail_server
from support.web import closed_port, server_context

ADMIN = "admin@site.test"
BY_LINK = '<link rev="made" href="mailto:link@site.test?subject=Hello">'
BY_META = '<meta name="author" content="The web team (meta@site.test)">'
BY_ADDRESS = '<address><a href="mailto:address@dept.site.test">Write to us</a></address>'
BY_STRANGER = '<link rel="author" href="mailto:stranger@not-site.test">'


@pytest.fixture
def two_maintainers(site):
    site.page(
        links=[site.page("/a", head=BY_LINK, links=["/dead"]), site.page("/b", head=BY_META, links=["/dead"])]
    )
    return site


def test_each_maintainer_gets_one_mail_about_their_own_pages(site, check):
    pages = {
        "/ruled/page": (BY_LINK, "", "rule@anywhere.test"),
        "/link": (BY_META + BY_LINK, BY_ADDRESS, "link@site.test"),
        "/meta": (BY_STRANGER + BY_META, BY_ADDRESS, "meta@site.test"),
        "/address": ('<meta name="author" content="The web team">', BY_ADDRESS, "address@dept.site.test"),
        "/nobody": (BY_STRANGER, '<a href="mailto:sales@site.test">Sales</a>', ADMIN),
    }
    for n, (path, (head, body, _)) in enumerate(pages.items()):
        site.page(path, f'{body}<a href="/dead{n}">Words {n}</a>', head=head, links=["/dead-for-all"])
    site.page(links=pages)

    with mail_server() as inbox:
        rules = {"/ruled/*": "rule@anywhere.test"}
        report = check(site, maintainer=ADMIN, maintainers=rules, smtp=f"smtp://127.0.0.1:{inbox.port}")

    assert inbox.recipients == sorted(report.mails) == sorted(address for *_, address in pages.values())
    for [recipient], mail in inbox.received:
        assert mail["Reply-To"] == ADMIN
        for body in (mail_body(mail), mail_body(mail, "html")):
            assert "/dead-for-all" in body
            assert "there is nothing at this address" in body
            for n, (path, (*_, address)) in enumerate(pages.items()):
                named = {part in body for part in (site.url(path), f"Words {n}", site.url(f"/dead{n}"))}
                assert named == {recipient in (address, ADMIN)}
    assert report[site.url("/meta")].maintainer == "meta@site.test"


def test_a_footer_link_of_a_large_site_goes_to_the_administrator_alone(site, check):
    site.page(links=[site.page(f"/{n}", head=BY_LINK, links=["/dead"]) for n in range(30)])

    report = check(site, maintainer=ADMIN)

    assert list(report.mails) == [ADMIN]
    assert mail_body(report.mails[ADMIN]).count(site.url("/dead")) == 1
    assert {row["maintainer"] for row in report.rows} == {ADMIN}


def test_a_clean_run_writes_no_mail_and_deletes_only_the_last_runs_mails(two_maintainers, check):
    own_file = check(two_maintainers, maintainer=ADMIN).folder / "mail/kept.eml"
    own_file.write_text("To: me@site.test\n\nMine")
    two_maintainers.serve("/dead", 403)

    assert list(check(two_maintainers, maintainer=ADMIN).mails) == ["me@site.test"]


def test_a_long_list_is_attached_in_full(site, check):
    site.page(links=[f"http://bad host/{n}" for n in range(1100)])

    [attachment] = check(site, maintainer=ADMIN).mails[ADMIN].iter_attachments()

    assert attachment.get_content().count("http://bad host/") == 1100


@pytest.mark.filterwarnings("ignore")  # aiosmtpd does not know that its own smtps is encrypted
@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
def test_smtp_verifies_the_certificate_and_logs_in(two_maintainers, web, terminal, scheme):
    context = server_context(web.authority.issue_cert("mail.test"))
    starttls = {"tls_context": context, "require_starttls": True}
    tls = {"ssl_context": context, "auth_require_tls": False} if scheme == "smtps" else starttls
    trust = ("--ca-file", web.ca_file(terminal.folder))

    with mail_server(authenticator=accepting("me@site.test", "p/w"), auth_required=True, **tls) as inbox:
        url = f"{scheme}://me%40site.test:p%2Fw@mail.test:{inbox.port}"
        assert "not trusted" in terminal.check(two_maintainers, smtp=url).stdout
        assert (
            "login was refused"
            in terminal.run("mail", "out", "--smtp", url.replace("p%2F", ""), *trust).stdout
        )
        assert not inbox.received
        assert terminal.run("mail", "out", "--smtp", url, *trust).status == 0

    assert inbox.recipients == ["link@site.test", "meta@site.test"]


@pytest.mark.filterwarnings("ignore")  # aiosmtpd warns of a login without TLS
@pytest.mark.parametrize(
    ("server", "is_encrypted", "warning"),
    [
        ("trusted", True, None),
        ("untrusted", True, "encrypted, but to an unverified server: its certificate is not trusted"),
        ("no certificate", False, "the password is sent unencrypted"),
        ("no STARTTLS", False, "the password is sent unencrypted: it does not offer STARTTLS"),
    ],
)
def test_a_plain_smtp_login_is_encrypted_if_possible_or_else_warned_of(
    two_maintainers, web, terminal, server, is_encrypted, warning
):
    contexts = {"no certificate": ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), "no STARTTLS": None}
    context = contexts.get(server, server_context(web.authority.issue_cert("mail.test")))
    ca_file = web.ca_file(terminal.folder) if server == "trusted" else None
    encrypted = []

    def authenticate(server, session, *login):
        encrypted.append(session.ssl is not None)
        return accepting("me", "secret")(server, session, *login)

    with mail_server(authenticator=authenticate, auth_require_tls=False, tls_context=context) as inbox:
        inbox.mails_per_connection = 1
        address = f"me:secret@mail.test:{inbox.port}"
        run = terminal.check(two_maintainers, smtp=f"smtp://{address}", ca_file=ca_file)
        if warning:
            strict = terminal.check(two_maintainers, smtp=f"smtp+starttls://{address}", remind_after=0)
            assert "0 sent, 2 left" in strict.stdout

    assert inbox.recipients == ["link@site.test", "meta@site.test"]
    assert encrypted == [is_encrypted] * 2
    warnings = [line for line in run.stderr.splitlines() if line.startswith("Warning: mail server")]
    assert [warning in line for line in warnings] == ([True] if warning else [])
    assert "secret" not in run.stdout + run.stderr


@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtp"])
def test_the_session_is_ended_if_starttls_or_the_login_fails(two_maintainers, web, terminal, scheme):
    context = server_context(web.authority.issue_cert("mail.test")) if scheme == "smtp" else None

    with mail_server(authenticator=accepting("me", "secret"), tls_context=context) as inbox:
        url = f"{scheme}://me:wrong@mail.test:{inbox.port}"
        run = terminal.check(two_maintainers, smtp=url, ca_file=web.ca_file(terminal.folder))

    assert ("login was refused" if context else "does not offer STARTTLS") in run.stdout
    assert (inbox.quits, inbox.received) == (1, [])


@pytest.mark.parametrize("unconfirmed", [ADMIN, "link@site.test"])
def test_a_mail_that_the_server_took_without_confirming_is_not_resent_at_once(
    two_maintainers, terminal, unconfirmed
):
    with mail_server() as inbox:
        inbox.hangs_up_after = {unconfirmed}
        run = terminal.check(two_maintainers, maintainer=ADMIN, smtp=f"smtp://127.0.0.1:{inbox.port}")

    assert inbox.recipients == [ADMIN, "link@site.test", "meta@site.test"]
    assert f"{unconfirmed}: the server did not confirm it" in run.stdout and "2 sent, 1 left" in run.stdout


def test_undelivered_mails_are_kept_and_sent_once_later(two_maintainers, terminal):
    report = terminal.check(two_maintainers, maintainer=ADMIN, smtp=f"smtp://127.0.0.1:{closed_port()}")
    assert (report.status, len(report.mails)) == (1, 3)
    assert "`linkspider mail out` sends what is left" in report.stdout
    assert "set smtp" in terminal.run("mail", "out").error

    with mail_server() as inbox:
        env = {"LINKSPIDER_SMTP": f"smtp://127.0.0.1:{inbox.port}"}
        inbox.refuses = {"link@site.test"}
        partly = terminal.run("mail", "out", env=env)
        assert (partly.status, inbox.recipients) == (2, [ADMIN, "meta@site.test"])
        assert "link@site.test: the recipient was refused (550" in partly.stdout
        inbox.refuses = set()
        assert [terminal.run("mail", "out", env=env).status for _ in range(2)] == [0, 0]

    assert inbox.recipients == [ADMIN, "link@site.test", "meta@site.test"]
