"""Login pages: fine to link to, and a refusal to be sent to."""

import re

from linkspider.core import urls
from linkspider.core.checks.soft404 import (
    MAX_NOTICE_LENGTH,
    MAX_SHORT_PAGE_LENGTH,
    get_headline,
    says_not_found,
)
from linkspider.core.extract.document import PageText

_LOGIN_URL = re.compile(
    r"(^|[/.:=])(wp-|user|service)?(log[-_]?[io]n|sign[-_]?[io]n|authwall|sessions?/new|anmelden|anmeldung"
    r"|connexion|inloggen|entrar|iniciar-sesion|accedi)($|[/.?&;])"
)
# Manuals have chapters with these names too.
_AUTH_URL = re.compile(r"(^|[/.:=])(sso|saml2?|oauth2?|authorize|authenticate|auth|idp|password)($|[/.?&;])")
_RETURN_PARAMETER = re.compile(
    r"[?&](next|return\w*|redirect\w*|continue|goto|service|came_from|destination|relaystate)=", re.I
)
_RETURN_URL_PARAMETER = re.compile(rf"(?![?&]redirect\w*from=){_RETURN_PARAMETER.pattern}(/|%2f|http)", re.I)
_SINGLE_SIGN_ON = re.compile(
    r"[?&]SAMLRequest=|[?&]client_id=.*&redirect_uri=|[?&]redirect_uri=.*&client_id="
)
_LOGIN_WORDS = re.compile(
    r"\b(log ?[io]n|log-in|sign[ -]?[io]n|authenticat|anmeld|einloggen|connexion|iniciar sesi|accedi|inloggen"
    r"|entrar|вход|войти)|ログイン|登录|로그인"
)
_SIGN_UP = re.compile(r"regist|sign[-_ ]?up|\bjoin\b|create.{1,6}account|inscri")


def _searchable_url_text(url: str) -> str:
    parsed = urls.parse(url)
    picked = re.search(r"[?&](?:title|action|do|page)=([^&]*)", parsed.search)
    named = f"{parsed.hostname.partition('.')[0]}/{parsed.pathname}/{picked[1] if picked else ''}"
    return named.lower().replace("%3a", ":")


def is_login_url(url: str) -> bool:
    return bool(_LOGIN_URL.search(_searchable_url_text(url)))


def may_be_login_url(url: str) -> bool:
    return is_login_url(url) or bool(_AUTH_URL.search(_searchable_url_text(url)))


def starts_login_flow(url: str) -> bool:
    """Whether the URL alone shows it: it names a login, and where to go afterwards."""
    query = urls.parse(url).search
    return bool(_SINGLE_SIGN_ON.search(query) or (_RETURN_PARAMETER.search(query) and may_be_login_url(url)))


def is_login_page(url: str, gist: PageText) -> bool:
    """A password field alone is no sign: many sites have one in the corner of every page."""
    if not (gist.has_form or len(gist.text) < MAX_SHORT_PAGE_LENGTH):
        return False
    has_login_headline = bool(_LOGIN_WORDS.search(get_headline(gist)))
    if gist.has_password_field:
        is_bare_form = not gist.heading and len(gist.text) < MAX_NOTICE_LENGTH / 2 and offers_login(url, gist)
        return has_login_headline or is_bare_form or may_be_login_url(url)
    if is_login_url(url):
        return has_login_headline or len(gist.text) < MAX_NOTICE_LENGTH
    return has_login_headline and gist.has_form and len(gist.text) < MAX_SHORT_PAGE_LENGTH


def offers_login(url: str, gist: PageText) -> bool:
    """Whether the page would be a refusal, if a link to something else ended here."""
    if not (gist.has_password_field or gist.is_js_shell or gist.has_form):
        return False
    if says_not_found(gist) or _SIGN_UP.search(f"{_searchable_url_text(url)} {get_headline(gist)}"):
        return False
    if gist.has_password_field:
        return len(gist.text) < MAX_SHORT_PAGE_LENGTH
    return (gist.is_js_shell and may_be_login_url(url)) or (gist.has_form and is_login_url(url))


def may_require_login(url: str, gist: PageText | None) -> bool:
    """Weaker than the signs above: too weak for a verdict, but enough not to write the URL into a page."""
    says_so = gist and len(gist.text) < MAX_SHORT_PAGE_LENGTH and _LOGIN_WORDS.search(get_headline(gist))
    return bool(says_so or may_be_login_url(url) or _RETURN_URL_PARAMETER.search(urls.parse(url).search))


def is_login_or_signup_url(url: str) -> bool:
    """A link to the login or sign-up page itself is good, even if that has moved."""
    return may_be_login_url(url) or bool(_SIGN_UP.search(urls.parse(url).pathname.lower().rpartition("/")[2]))
