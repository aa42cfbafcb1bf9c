"""Verdicts that depend on a page's content. Onsite pages are always read, offsite ones with `deep`."""

from html import escape

import pytest

from support.cases import ARTICLE, MENU, Cases
from support.web import Reply, html, raw, redirect

case = Cases()
SHELL = html('<div id="root"></div><script src="data:,"></script>', "App")


@case("unsure", "too-nested")
def page_of_unclosed_elements(server, web):
    return server.page("/page", "<div>" * 100_000) + "#end"


@case("broken", "http-503")
def error_page_of_unclosed_elements(server, web):
    return server.serve("/page", Reply(503, body="<b>" * 100_000))


@case(
    "broken",
    "soft-404",
    *("Page not found", "Seite nicht gefunden", "Page introuvable", "Página no encontrada"),
    *("Страница не найдена", "ページが見つかりません", "Oops! That page can’t be found."),
)
def error_page_with_status_200(server, web, words):
    server.otherwise = lambda request: html(
        f"{MENU}<h1>{words}</h1><p>{escape(request.path)}</p>", "Town hall"
    )
    return server.url("/articles/lime-trees")


@case("broken", "soft-404")
def error_wording_only_in_the_body_text(server, web):
    server.otherwise = html(
        f"{MENU}<main><p>Sorry, the page you asked for does not exist.</p></main>", "Town"
    )
    return server.url("/articles/lime-trees")


@case("broken", "soft-404")
def error_page_selected_by_the_query_string(server, web):
    server.otherwise = html("<h1>Product not found</h1>", "Shop")
    return server.url("/item.php?id=17&lang=en")


@case("ok", "ok", "honest", "soft")
def article_about_errors(server, web, unknown_paths):
    server.otherwise = (
        404 if unknown_paths == "honest" else html(f"{MENU}<h1>Page not found</h1>", "Page not found")
    )
    return server.page(
        "/blog/errors", f"{MENU}<h1>Why 404 Not Found matters</h1>{ARTICLE}", title="On 404 Not Found"
    )


@case("ok", "ok")
def good_page_on_a_server_with_soft_404s(server, web):
    server.otherwise = html("<h1>Page not found</h1>")
    return server.page("/articles/lime-trees", ARTICLE)


@case("ok", "ok")
def root_that_says_not_found(server, web):
    server.otherwise = html("<h1>Not found</h1>")
    return server.url("/")


@case("ok", "ok")
def app_shell_at_every_path(server, web):
    server.otherwise = html('<div id="app"></div><template>Page not found</template><script>go()</script>')
    return server.url("/dashboard/7")


@case("broken", "parked", "/", "/old/article")
def domain_for_sale(server, web, path):
    server.otherwise = html("<h1>This domain is for sale</h1><p>Make an offer today.</p>", "Buy this domain")
    return server.url(path)


@case("ok", "ok")
def article_about_domains_for_sale(server, web):
    return server.page("/blog/scams", f"<h1>“This domain is for sale” and other scams</h1>{ARTICLE}")


@case("ok", "ok", "/orders/14047", "/rooms/404", "/offices/atlanta")
def number_that_is_not_an_error_code(server, web, path):
    server.otherwise = lambda request: html(f"<h1>{request.path}</h1><p>Call (404) 555-0100.</p>")
    return server.url(path)


@case("ok", "ok", "Can't find what you need? Write to us.", "If a page is not found, write to us.")
def list_of_links_in_a_template_with_error_wording(server, web, words):
    server.otherwise = html(f"<h1>Tag</h1><p>{words}</p>")
    return server.page("/tag/trees", f'<h1>Tag</h1><a href="mailto:a@b.test">Planting oaks</a><p>{words}</p>')


@case("ok", "ok")
def help_article_with_the_title_of_the_error_page(server, web):
    server.otherwise = html("<p>Try the search.</p>", "404 Not Found | Help")
    return server.page("/help/errors", ARTICLE, title="404 Not Found | Help")


@case("broken", "soft-404", "/start", "/welcome.html", "/it", "/de/index.html")
def error_page_at_a_path_that_is_not_the_root(server, web, path):
    server.otherwise = html("<h1>Page not found</h1>")
    return server.url(path)


@case("broken", "soft-404", "header", "div")
def error_page_with_a_login_box(server, web, tag):
    server.otherwise = html(f'<{tag}><input type="password"></{tag}><h1>Page not found</h1>')
    return server.url("/articles/lime-trees")


@case("ok", "ok")
def help_on_expired_domains(server, web):
    return server.page("/help/expired", "<h1>Your domain has expired</h1><p>Renew it in the panel.</p>")


@case("ok", "ok")
def home_page_of_a_domain_registrar(server, web):
    server.otherwise = html("<h1>Names for all</h1><p>Search, then press Buy this domain.</p>")
    return server.url("/")


@case("ok", "ok", "Content-Length: 9999\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n1d\r\n")
def complete_page_with_wrong_length_or_chunking(server, web, framing):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{framing}"
    return server.serve("/page", raw(f"{head}<html><p id=here>Hello</html>\r\n".encode())) + "#here"


@case("broken", "connection-reset")
def truncated_page(server, web):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 9999\r\n\r\n"
    return server.serve("/page", raw(head + b"<html><p>Hel"))


@case("ok", "ok")
def fragment_below_self_closed_elements(server, web):
    page = f'<html><head><title/><script src="data:,"/></head><body>{ARTICLE}<p id="here"/></body></html>'
    return server.serve("/page", Reply(body=page, type="application/xhtml+xml")) + "#here"


@case("unsure", "scripted-anchor")
def fragment_on_an_app_shell_with_a_custom_mount_point(server, web):
    return (
        server.page("/page", '<h1>API</h1><div id="docs"></div><script src="/bundle.js"></script>') + "#get"
    )


@case("broken", "missing-anchor")
def fragment_on_a_page_with_a_mount_point_for_dialogs(server, web):
    return server.page("/page", f'{ARTICLE}<div id="modal-root"></div><script>go()</script>') + "#nowhere"


@case("unsure", "bot-wall")
def bot_protection_with_status_200(server, web):
    challenge = '<script id="anubis_challenge" type="application/json">{}</script>'
    return server.page("/page", challenge, title="Making sure you're not a bot!")


@case("ok", "ok")
def captcha_in_a_contact_form(server, web):
    return server.page("/contact", f'{ARTICLE}<div class="g-recaptcha cf-turnstile"></div>')


@case("ok", "ok")
def article_with_a_login_box(server, web):
    return server.page("/news", f'<form><input type="password"></form>{ARTICLE}')


@case(
    "ok", "ok", "here", "old", "caf%C3%A9", "a%20b", "100%25", "top", "TOP", "", "/route", "!/route", "readme"
)
@case("ok", "ok", ":~:text=nothing", "here:~:text=nothing")
@case("broken", "missing-anchor", "Here", "nowhere", "field", "commented")
def fragment(server, web, name):
    body = (
        '<p id="here"><a name="old"></a><p id="café"><p id="a b"><p id="100%25"><p id="user-content-readme">'
    )
    return server.page("/page", body + '<input name="field"><!-- <p id="commented"> -->') + f"#{name}"


@case("ok", "moved", "here")
@case("broken", "missing-anchor", "nowhere")
def fragment_through_a_redirect(server, web, name):
    server.page("/new/page", '<p id="here">')
    return server.serve("/page", redirect("/new/page", 301)) + f"#{name}"


@case("ok", "moved")
def redirect_with_its_own_fragment(server, web):
    server.page("/new/page", '<p id="here">')
    return server.serve("/page", redirect("/new/page#here", 301)) + "#old"


@case("ok", "ok")
def fragment_of_a_pdf(server, web):
    return server.serve("/paper", Reply(body="%PDF", type="application/pdf")) + "#chapter"


@case("unsure", "scripted-anchor")
def fragment_on_an_app_shell(server, web):
    return server.serve("/app", SHELL) + "#settings"


@case("unsure", "scripted-anchor", "addEventListener('hashchange', () => show(location.hash))")
@case("unsure", "scripted-anchor", "onhashchange = () => { show(location.hash); scrollTo(0, 0) }")
@case(
    "broken",
    "missing-anchor",
    "count()",
    "addEventListener('hashchange', () => document.getElementById(location.hash.slice(1)).focus())",
    "function translate(to) { location.href = to + location.hash }",
)
def fragment_on_a_page_with_a_script(server, web, script):
    return server.page("/page", f"{ARTICLE}<script>{script}</script>") + "#nowhere"


@case("unsure", "scripted-anchor", "inbox/17", "page=2")
def fragment_that_is_a_route(server, web, fragment):
    return server.page("/page", ARTICLE) + f"#{fragment}"


@case(
    "unsure",
    "scripted-anchor",
    "<body onload='location.href = \"new\" + location.hash'>",
    "<script>var part = window.location.hash; window.location.replace('/new' + part)</script>",
)
def fragment_behind_a_script_redirect(server, web, markup):
    return server.serve("/page", Reply(body=f"{markup}<h1>Moved</h1><a href=/page>Go on</a>")) + "#part"


@case(
    "unsure",
    "scripted-anchor",
    '<meta content="GitLab" property="og:site_name">',
    '<meta name="keywords" content="go,git,self-hosted,gitea">',
)
def fragment_on_a_self_hosted_code_host(server, web, meta):
    return server.page("/page", f"{meta}{ARTICLE}<script>start()</script>") + "#install"


@case("ok", "ok", "Client Challenge", "Robot Check")
def page_with_the_title_of_a_challenge(server, web, title):
    return server.page("/page", '<p>Join in. <a href="/page">Rules</a>', title=title)


@case("unsure", "bot-wall")
def challenge_with_only_a_title(server, web):
    return server.page("/page", "<p>Please enable JavaScript.", title="Client Challenge")


@pytest.fixture(scope="module")
def deep(module_web, module_terminal):
    return case.run(module_web, module_terminal, deep=True)


@pytest.fixture(scope="module")
def onsite(module_web, module_terminal):
    return case.run(module_web, module_terminal, onsite=True)


@case.each()
def test_offsite_verdict_with_deep(deep, name):
    found, expected = deep[name]
    assert found == expected


@case.each()
def test_onsite_verdict(onsite, name):
    found, expected = onsite[name]
    assert found == expected


def test_the_soft_404_probe_is_sent_only_for_suspect_pages_and_once_per_folder(site, check):
    site.otherwise = html("<h1>Page not found</h1>")
    good = [site.page(f"/good/{n}", ARTICLE) for n in "abc"]
    lost = [site.url(f"/lost/{n}") for n in "abc"]
    site.page(links=good + lost)

    report = check(site)

    assert report.urls("broken") == set(lost)
    [probe] = [path for path in site.paths() if site.url(path) not in report]
    assert probe.startswith("/lost/")
