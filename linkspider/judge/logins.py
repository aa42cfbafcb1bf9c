"""Login pages: fine to link to, and a refusal to be sent to."""

import re

from linkspider import urls
from linkspider.extract.document import Gist
from linkspider.judge.impostors import BRIEF_TEXT, SHORT_TEXT, headline_of, says_not_found

_LOGIN_URL = re.compile(
    r"(^|[/.:=])(wp-|user|service)?(log[-_]?[io]n|sign[-_]?[io]n|authwall|sessions?/new|anmelden|anmeldung"
    r"|connexion|inloggen|entrar|iniciar-sesion|accedi)($|[/.?&;])"
)
# Manuals have chapters with these names too.
_AUTH_URL = re.compile(r"(^|[/.:=])(sso|saml2?|oauth2?|authorize|authenticate|auth|idp|password)($|[/.?&;])")
_WAY_BACK = re.compile(
    r"[?&](next|return\w*|redirect\w*|continue|goto|service|came_from|destination|relaystate)=", re.I
)
_WAY_BACK_TO_A_URL = re.compile(rf"(?![?&]redirect\w*from=){_WAY_BACK.pattern}(/|%2f|http)", re.I)
_SINGLE_SIGN_ON = re.compile(
    r"[?&]SAMLRequest=|[?&]client_id=.*&redirect_uri=|[?&]redirect_uri=.*&client_id="
)
_LOGIN_WORDS = re.compile(
    r"\b(log ?[io]n|log-in|sign[ -]?[io]n|authenticat|anmeld|einloggen|connexion|iniciar sesi|accedi|inloggen"
    r"|entrar|вход|войти)|ログイン|登录|로그인"
)
_SIGN_UP = re.compile(r"regist|sign[-_ ]?up|\bjoin\b|create.{1,6}account|inscri")


def _name_of(url: str) -> str:
    parsed = urls.parts(url)
    picked = re.search(r"[?&](?:title|action|do|page)=([^&]*)", parsed.search)
    named = f"{parsed.hostname.partition('.')[0]}/{parsed.pathname}/{picked[1] if picked else ''}"
    return named.lower().replace("%3a", ":")


def is_login_url(url: str) -> bool:
    return bool(_LOGIN_URL.search(_name_of(url)))


def may_be_login_url(url: str) -> bool:
    return is_login_url(url) or bool(_AUTH_URL.search(_name_of(url)))


def starts_a_login(url: str) -> bool:
    """Whether the URL alone shows it: it names a login, and where to go afterwards."""
    query = urls.parts(url).search
    return bool(_SINGLE_SIGN_ON.search(query) or (_WAY_BACK.search(query) and may_be_login_url(url)))


def is_login_page(url: str, gist: Gist) -> bool:
    """A password field alone is no sign: many sites have one in the corner of every page."""
    if not (gist.has_form or len(gist.text) < SHORT_TEXT):
        return False
    has_login_headline = bool(_LOGIN_WORDS.search(headline_of(gist)))
    if gist.has_password_field:
        is_bare_form = not gist.heading and len(gist.text) < BRIEF_TEXT / 2 and offers_login(url, gist)
        return has_login_headline or is_bare_form or may_be_login_url(url)
    if is_login_url(url):
        return has_login_headline or len(gist.text) < BRIEF_TEXT
    return has_login_headline and gist.has_form and len(gist.text) < SHORT_TEXT


def offers_login(url: str, gist: Gist) -> bool:
    """Whether the page would be a refusal, if a link to something else ended here."""
    if not (gist.has_password_field or gist.is_shell or gist.has_form):
        return False
    if says_not_found(gist) or _SIGN_UP.search(f"{_name_of(url)} {headline_of(gist)}"):
        return False
    if gist.has_password_field:
        return len(gist.text) < SHORT_TEXT
    return (gist.is_shell and may_be_login_url(url)) or (gist.has_form and is_login_url(url))


def may_bar_the_way(url: str, gist: Gist | None) -> bool:
    """Weaker than the signs above: too weak for a verdict, but enough not to write the URL into a page."""
    says_so = gist and len(gist.text) < SHORT_TEXT and _LOGIN_WORDS.search(headline_of(gist))
    return bool(says_so or may_be_login_url(url) or _WAY_BACK_TO_A_URL.search(urls.parts(url).search))


def leads_to_login_anyway(url: str) -> bool:
    """A link to the login or sign-up page itself is good, even if that has moved."""
    return may_be_login_url(url) or bool(_SIGN_UP.search(urls.parts(url).pathname.lower().rpartition("/")[2]))
