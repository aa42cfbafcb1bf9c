"""Recognises login pages by their URL and their content.

A direct link to a login page is fine. A link that redirects to one cannot be checked without logging in.
"""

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
# These words are weaker evidence, because manuals have chapters with the same names.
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
    """Return the parts of a URL that name its page: first host label, path, and a `?title=` or the like."""
    parsed = urls.parse(url)
    page_parameter = re.search(r"[?&](?:title|action|do|page)=([^&]*)", parsed.search)
    page_name = page_parameter[1] if page_parameter else ""
    text = f"{parsed.hostname.partition('.')[0]}/{parsed.pathname}/{page_name}"
    return text.lower().replace("%3a", ":")


def is_login_url(url: str) -> bool:
    """Return True if the URL has a word that clearly means a login, such as "signin"."""
    return bool(_LOGIN_URL.search(_searchable_url_text(url)))


def may_be_login_url(url: str) -> bool:
    """Return True if the URL has a word for a login, or a weaker hint such as "auth" or "sso"."""
    return is_login_url(url) or bool(_AUTH_URL.search(_searchable_url_text(url)))


def starts_login_flow(url: str) -> bool:
    """Return True if the URL alone shows a login in progress: it names a login and where to go next."""
    query = urls.parse(url).search
    return bool(_SINGLE_SIGN_ON.search(query) or (_RETURN_PARAMETER.search(query) and may_be_login_url(url)))


def is_login_page(url: str, page_text: PageText) -> bool:
    """Return True if the page's main purpose is to log in.

    A password field alone is not enough: many sites have one in the corner of every page.
    """
    if not (page_text.has_form or len(page_text.text) < MAX_SHORT_PAGE_LENGTH):
        return False
    has_login_headline = bool(_LOGIN_WORDS.search(get_headline(page_text)))
    if page_text.has_password_field:
        is_bare_form = (
            not page_text.heading
            and len(page_text.text) < MAX_NOTICE_LENGTH / 2
            and offers_login(url, page_text)
        )
        return has_login_headline or is_bare_form or may_be_login_url(url)
    if is_login_url(url):
        return has_login_headline or len(page_text.text) < MAX_NOTICE_LENGTH
    return has_login_headline and page_text.has_form and len(page_text.text) < MAX_SHORT_PAGE_LENGTH


def offers_login(url: str, page_text: PageText) -> bool:
    """Return True if the page may be a login page.

    This is weaker than `is_login_page`, and counts only if a link to a different page was redirected here.
    """
    if not (page_text.has_password_field or page_text.is_js_shell or page_text.has_form):
        return False
    if says_not_found(page_text) or _SIGN_UP.search(f"{_searchable_url_text(url)} {get_headline(page_text)}"):
        return False
    if page_text.has_password_field:
        return len(page_text.text) < MAX_SHORT_PAGE_LENGTH
    return (page_text.is_js_shell and may_be_login_url(url)) or (page_text.has_form and is_login_url(url))


def may_require_login(url: str, page_text: PageText | None) -> bool:
    """Return True if there is any hint of a login in the URL or the page.

    This is too weak for a verdict, but enough not to use the URL as the replacement for a link.
    """
    has_login_headline = (
        page_text
        and len(page_text.text) < MAX_SHORT_PAGE_LENGTH
        and _LOGIN_WORDS.search(get_headline(page_text))
    )
    return bool(
        has_login_headline or may_be_login_url(url) or _RETURN_URL_PARAMETER.search(urls.parse(url).search)
    )


def is_login_or_signup_url(url: str) -> bool:
    """Return True if the URL names a login or sign-up page. A link to one is good even if it has moved."""
    return may_be_login_url(url) or bool(_SIGN_UP.search(urls.parse(url).pathname.lower().rpartition("/")[2]))
