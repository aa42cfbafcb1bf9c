"""Pages that answer 200 in place of the page that was asked for: error pages, for-sale pages and notices."""

import re
from collections.abc import Sequence
from functools import lru_cache

from linkspider import urls
from linkspider.extract.document import Document, PageText
from linkspider.judge.identity import is_root_url, split_words
from linkspider.judge.phrases import BLOCKED_PHRASES, FOR_SALE_PHRASES, NOT_FOUND_PHRASES, SALES_PITCH_PHRASES

MAX_NOTICE_LENGTH = 300  # characters: a notice, not an article
MAX_SHORT_PAGE_LENGTH = 1500
_MAX_EXTRA_HEADLINE_WORDS = 2  # "Sorry, page not found" is a notice; "How we fixed Not Found" is a story
_DOMAIN_MARKETPLACES = (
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
_NOTICE_PHRASES = ("404", *NOT_FOUND_PHRASES, *FOR_SALE_PHRASES, *SALES_PITCH_PHRASES)


def _normalize(text: str) -> str:
    return text.lower().replace("’", "'")


def _contains_any(text: str, phrases: Sequence[str]) -> bool:
    folded = _normalize(text)
    return any(map(folded.__contains__, phrases))


def get_headline(gist: PageText) -> str:
    return _normalize(f"{gist.title} | {gist.heading}")


def _headline_matches(gist: PageText, phrases: Sequence[str]) -> bool:
    """Whether a part of the title or heading says one of the phrases and little else."""
    for part in re.split(r"[|–—:·•!]| - ", get_headline(gist)):
        for phrase in (phrase for phrase in phrases if phrase in part):
            rest = [word for word in part.replace(phrase, " ").split() if not word.isdigit()]
            if len(rest) <= _MAX_EXTRA_HEADLINE_WORDS:
                return True
    return False


@lru_cache(1)  # several rules ask about the same page
def says_not_found(gist: PageText) -> bool:
    if gist.is_js_shell:
        return False
    text = f"{get_headline(gist)} | {_normalize(gist.text)}"
    if "404" in text and _ERROR_CODE.search(text):
        return True
    return _contains_any(text, NOT_FOUND_PHRASES) and _contains_any(
        _OFFER_OF_HELP.sub("", text), NOT_FOUND_PHRASES
    )


def is_clearly_not_found(gist: PageText) -> bool:
    return _headline_matches(gist, ("404", *NOT_FOUND_PHRASES)) or len(gist.text) < MAX_NOTICE_LENGTH


@lru_cache(1)
def says_for_sale(url: str, gist: PageText) -> bool:
    text = f"{get_headline(gist)} {gist.text if len(gist.text) < MAX_SHORT_PAGE_LENGTH else ''}"
    if _contains_any(text, FOR_SALE_PHRASES):
        return True
    return _contains_any(text, SALES_PITCH_PHRASES) and (
        _mentions_own_host(url, gist) or _headline_matches(gist, SALES_PITCH_PHRASES)
    )


def is_clearly_for_sale(url: str, gist: PageText) -> bool:
    """So plainly that no probe is needed. "Your domain has expired" is a page of help."""
    if (
        len(gist.text) >= MAX_NOTICE_LENGTH
        or not _headline_matches(gist, FOR_SALE_PHRASES)
        or "your domain" in get_headline(gist)
    ):
        return False
    return is_root_url(url) or _mentions_own_host(url, gist) or "this domain" in get_headline(gist)


def _mentions_own_host(url: str, gist: PageText) -> bool:
    return urls.strip_www(urls.get_host(url)) in f"{get_headline(gist)} {gist.text.lower()}"


def redirects_to_marketplace(url: str, destination: str) -> bool:
    return _is_marketplace(destination) and not _is_marketplace(url)


def _is_marketplace(url: str) -> bool:
    return urls.strip_www(urls.get_host(url)) in _DOMAIN_MARKETPLACES


def is_same_notice(page: Document, sibling: Document, asked_for: Sequence[str]) -> bool:
    """Whether two pages say the same, once the echoes of the URLs `asked_for` are left out."""
    echoes = {word for url in asked_for for word in split_words(url)}

    def content(*texts: str) -> set[str]:
        # Words with digits are times and request ids.
        words = split_words(" ".join(texts))
        return {word for word in words if word not in echoes and not re.search(r"\d", word)}

    if content(get_headline(page.page_text)) != content(get_headline(sibling.page_text)):
        return False
    if _headline_matches(page.page_text, _NOTICE_PHRASES):
        # An error page may draw its joke at random, but it is no article.
        return len(page.page_text.text) - len(sibling.page_text.text) <= MAX_NOTICE_LENGTH
    if _contains_any(get_headline(page.page_text), _NOTICE_PHRASES):
        ours, theirs = content(page.page_text.text), content(sibling.page_text.text)
        return len(ours & theirs) >= 0.6 * len(ours | theirs)
    # The wording may be in the template of every page, and then each word of its own counts, in links too.
    ours, theirs = (
        content(each.page_text.text, *(link.text for link in each.links)) for each in (page, sibling)
    )
    return len(ours - theirs) <= 1 and len(theirs - ours) <= 1


def is_interstitial(url: str, gist: PageText | None) -> bool:
    """Whether it is a page that stands before a whole site, such as a cookie notice."""
    parsed = urls.parse(url)
    if _INTERSTITIAL_URL.search(f"{parsed.hostname.partition('.')[0]}{parsed.pathname.lower()}"):
        return True
    if gist is None or len(gist.text) >= MAX_SHORT_PAGE_LENGTH or is_root_url(url):
        return False
    return _contains_any(f"{get_headline(gist)} {gist.text}", BLOCKED_PHRASES)
