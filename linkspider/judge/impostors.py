"""Pages that answer 200 in place of the page that was asked for: error, for-sale and login pages."""

import re
from collections.abc import Sequence

from linkspider import urls
from linkspider.extract.document import Gist
from linkspider.judge.identity import words_of
from linkspider.judge.phrases import FOR_SALE, NOT_FOUND

_BRIEF_TEXT = 300  # characters: a notice, not an article
_SHORT_TEXT = 1500
_WORDS_BESIDE_PHRASE = 2  # "Sorry, page not found" is a notice; "How we fixed Not Found" is a story
_MARKETPLACES = (
    *("sedo.com", "sedoparking.com", "dan.com", "afternic.com", "hugedomains.com", "forsale.godaddy.com"),
    *("buydomains.com", "domainmarket.com", "bodis.com", "parkingcrew.net"),
)
_LOGIN_URL = re.compile(
    r"(^|[/.:=])(wp-|user|service)?(log[-_]?[io]n|sign[-_]?[io]n|sso|saml2?|oauth2?|authorize|authenticate|auth"
    r"|authwall|sessions?/new|anmelden|anmeldung|connexion|inloggen)($|[/.?&;])"
)
_LOGIN_WORDS = re.compile(
    r"\b(log ?[io]n|log-in|sign[ -]?[io]n|authenticat|anmeld|einloggen|connexion|iniciar sesi|accedi|inloggen"
    r"|вход|войти)|ログイン|登录|로그인"
)
_INTERSTITIAL_URL = re.compile(
    r"consent|cookie|gdpr|captcha|challenge|age[-_]?(gate|check|verif)|geo[-_]?block|blocked|maintenance"
    r"|unsupported|paywall|subscribe|(region|country)[-_]?(select|restrict)"
)


def _folded(text: str) -> str:
    return text.lower().replace("’", "'")


def _mentions(text: str, phrases: Sequence[str]) -> bool:
    folded = _folded(text)
    return any(phrase in folded for phrase in phrases)


def _headline(gist: Gist) -> str:
    return f"{gist.title} | {gist.heading}"


def _headline_is(gist: Gist, phrases: Sequence[str]) -> bool:
    """Whether a part of the title or heading says one of the phrases and little else."""
    for part in re.split(r"[|–—:·•!]| - ", _folded(_headline(gist))):
        for phrase in (phrase for phrase in phrases if phrase in part):
            rest = [word for word in part.replace(phrase, " ").split() if not word.isdigit()]
            if len(rest) <= _WORDS_BESIDE_PHRASE:
                return True
    return False


def says_not_found(gist: Gist) -> bool:
    return not gist.is_shell and _mentions(f"{_headline(gist)} {gist.text}", NOT_FOUND)


def is_plainly_not_found(gist: Gist) -> bool:
    return _headline_is(gist, NOT_FOUND) or len(gist.text) < _BRIEF_TEXT


def says_for_sale(gist: Gist) -> bool:
    return _mentions(f"{_headline(gist)} {gist.text if len(gist.text) < _SHORT_TEXT else ''}", FOR_SALE)


def is_plainly_for_sale(gist: Gist) -> bool:
    offers = [
        phrase for phrase in FOR_SALE if phrase not in ("parked domain", "domain for sale", "domain kaufen")
    ]
    return len(gist.text) < _BRIEF_TEXT and _headline_is(gist, offers)


def leads_to_marketplace(url: str, destination: str) -> bool:
    return _is_marketplace(destination) and not _is_marketplace(url)


def _is_marketplace(url: str) -> bool:
    return urls.without_www(urls.host_of(url)) in _MARKETPLACES


def is_same_notice(page: Gist, sibling: Gist, asked_for: Sequence[str]) -> bool:
    """Whether two pages say the same, once the echoes of the URLs `asked_for` are left out."""
    echoes = {word for url in asked_for for word in words_of(url)}

    def content(text: str) -> set[str]:
        # Words with digits are times and request ids.
        return {word for word in words_of(text) if word not in echoes and not re.search(r"\d", word)}

    if content(_headline(page)) != content(_headline(sibling)):
        return False
    ours, theirs = content(page.text), content(sibling.text)
    if _headline_is(page, (*NOT_FOUND, *FOR_SALE)):
        return True
    if _mentions(_headline(page), (*NOT_FOUND, *FOR_SALE)):
        return len(ours & theirs) >= 0.6 * len(ours | theirs)
    # The wording may be in the template of every page, and then each word of its own counts.
    return len(ours - theirs) <= 1 and len(theirs - ours) <= 1


def is_login_url(url: str) -> bool:
    parsed = urls.parts(url)
    picked = re.search(r"[?&](?:title|action|do|page)=([^&]*)", parsed.search)
    named = f"{parsed.hostname.partition('.')[0]}/{parsed.pathname}/{picked[1] if picked else ''}"
    return bool(_LOGIN_URL.search(named.lower().replace("%3a", ":")))


def is_login_page(url: str, gist: Gist) -> bool:
    """A password field alone is no sign: many sites have one in the corner of every page."""
    if not gist.has_password_field and len(gist.text) >= _SHORT_TEXT:
        return False
    has_login_headline = bool(_LOGIN_WORDS.search(_folded(_headline(gist))))
    if gist.has_password_field:
        return has_login_headline or len(gist.text) < _BRIEF_TEXT / 2 or is_login_url(url)
    return (has_login_headline or len(gist.text) < _BRIEF_TEXT) and is_login_url(url)


def is_interstitial(url: str) -> bool:
    """Whether the URL names a page that stands before a whole site, such as a cookie notice."""
    parsed = urls.parts(url)
    return bool(_INTERSTITIAL_URL.search(f"{parsed.hostname.partition('.')[0]}{parsed.pathname.lower()}"))
