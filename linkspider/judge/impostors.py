"""Pages that answer 200 in place of the page that was asked for: error pages, for-sale pages and notices."""

import re
from collections.abc import Sequence
from functools import lru_cache

from linkspider import urls
from linkspider.extract.document import Document, Gist
from linkspider.judge.identity import is_root, words_of
from linkspider.judge.phrases import FOR_SALE, KEPT_OUT, NOT_FOUND, SALES_TALK

BRIEF_TEXT = 300  # characters: a notice, not an article
SHORT_TEXT = 1500
_WORDS_BESIDE_PHRASE = 2  # "Sorry, page not found" is a notice; "How we fixed Not Found" is a story
_MARKETPLACES = (
    *("sedo.com", "sedoparking.com", "dan.com", "afternic.com", "hugedomains.com", "forsale.godaddy.com"),
    *("buydomains.com", "domainmarket.com", "bodis.com", "parkingcrew.net"),
)
_INTERSTITIAL_URL = re.compile(
    r"consent|cookie|gdpr|captcha|challenge|age[-_]?(gate|check|verif)|geo[-_]?(block|restrict)|blocked"
    r"|maintenance|unsupported|paywall|subscribe|(region|country)[-_]?(select|restrict|notice|unavail)"
    r"|(un|not[-_]?)available[-_]in|/sorry/index"
)
_ERROR_CODE = re.compile(r"(?<![\d.,/-])404(?!\d|\)?[-., ]\d{3})")  # not within a price or a phone number
_OFFER_OF_HELP = re.compile(r"(can't|cannot|couldn't|could not|unable to) find [^.!?]{0,60}\?")
_NOTICES = ("404", *NOT_FOUND, *FOR_SALE, *SALES_TALK)


def _folded(text: str) -> str:
    return text.lower().replace("’", "'")


def _mentions(text: str, phrases: Sequence[str]) -> bool:
    folded = _folded(text)
    return any(map(folded.__contains__, phrases))


def headline_of(gist: Gist) -> str:
    return _folded(f"{gist.title} | {gist.heading}")


def _headline_is(gist: Gist, phrases: Sequence[str]) -> bool:
    """Whether a part of the title or heading says one of the phrases and little else."""
    for part in re.split(r"[|–—:·•!]| - ", headline_of(gist)):
        for phrase in (phrase for phrase in phrases if phrase in part):
            rest = [word for word in part.replace(phrase, " ").split() if not word.isdigit()]
            if len(rest) <= _WORDS_BESIDE_PHRASE:
                return True
    return False


@lru_cache(1)  # several rules ask about the same page
def says_not_found(gist: Gist) -> bool:
    if gist.is_shell:
        return False
    text = f"{headline_of(gist)} | {_folded(gist.text)}"
    if "404" in text and _ERROR_CODE.search(text):
        return True
    return _mentions(text, NOT_FOUND) and _mentions(_OFFER_OF_HELP.sub("", text), NOT_FOUND)


def is_plainly_not_found(gist: Gist) -> bool:
    return _headline_is(gist, ("404", *NOT_FOUND)) or len(gist.text) < BRIEF_TEXT


@lru_cache(1)
def says_for_sale(url: str, gist: Gist) -> bool:
    text = f"{headline_of(gist)} {gist.text if len(gist.text) < SHORT_TEXT else ''}"
    if _mentions(text, FOR_SALE):
        return True
    return _mentions(text, SALES_TALK) and (_names_its_host(url, gist) or _headline_is(gist, SALES_TALK))


def is_plainly_for_sale(url: str, gist: Gist) -> bool:
    """So plainly that no probe is needed. "Your domain has expired" is a page of help."""
    if len(gist.text) >= BRIEF_TEXT or not _headline_is(gist, FOR_SALE) or "your domain" in headline_of(gist):
        return False
    return is_root(url) or _names_its_host(url, gist) or "this domain" in headline_of(gist)


def _names_its_host(url: str, gist: Gist) -> bool:
    return urls.without_www(urls.host_of(url)) in f"{headline_of(gist)} {gist.text.lower()}"


def leads_to_marketplace(url: str, destination: str) -> bool:
    return _is_marketplace(destination) and not _is_marketplace(url)


def _is_marketplace(url: str) -> bool:
    return urls.without_www(urls.host_of(url)) in _MARKETPLACES


def is_same_notice(page: Document, sibling: Document, asked_for: Sequence[str]) -> bool:
    """Whether two pages say the same, once the echoes of the URLs `asked_for` are left out."""
    echoes = {word for url in asked_for for word in words_of(url)}

    def content(*texts: str) -> set[str]:
        # Words with digits are times and request ids.
        words = words_of(" ".join(texts))
        return {word for word in words if word not in echoes and not re.search(r"\d", word)}

    if content(headline_of(page.gist)) != content(headline_of(sibling.gist)):
        return False
    if _headline_is(page.gist, _NOTICES):
        # An error page may draw its joke at random, but it is no article.
        return len(page.gist.text) - len(sibling.gist.text) <= BRIEF_TEXT
    if _mentions(headline_of(page.gist), _NOTICES):
        ours, theirs = content(page.gist.text), content(sibling.gist.text)
        return len(ours & theirs) >= 0.6 * len(ours | theirs)
    # The wording may be in the template of every page, and then each word of its own counts, in links too.
    ours, theirs = (content(each.gist.text, *(link.text for link in each.links)) for each in (page, sibling))
    return len(ours - theirs) <= 1 and len(theirs - ours) <= 1


def is_interstitial(url: str, gist: Gist | None) -> bool:
    """Whether it is a page that stands before a whole site, such as a cookie notice."""
    parsed = urls.parts(url)
    if _INTERSTITIAL_URL.search(f"{parsed.hostname.partition('.')[0]}{parsed.pathname.lower()}"):
        return True
    if gist is None or len(gist.text) >= SHORT_TEXT or is_root(url):
        return False
    return _mentions(f"{headline_of(gist)} {gist.text}", KEPT_OUT)
