"""How pages say "not found" and "for sale", in lower case.

Pages that answer 200 in place of the page that was asked for: error pages, for-sale pages and notices.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from linkspider.core import urls
from linkspider.core.checks.url_identity import is_root_url, split_words
from linkspider.core.extract.document import Document, PageText

NOT_FOUND_PHRASES = (
    # English
    *("not found", "not be found", "n't be found", "cannot find", "can't find", "can not find"),
    *(
        "couldn't find",
        "could not find",
        "unable to find",
        "can't seem to find",
        "n't found",
        "nothing found",
    ),
    *("does not exist", "doesn't exist", "no longer exist", "no longer available", "no such "),
    *("page is missing", "page missing", "gone missing", "nothing here", "nothing was found", "been removed"),
    *("been deleted", "page is not available", "page isn't available", "page not available"),
    *("page unavailable", "page is unavailable", "content isn't available", "page is gone"),
    # German, Dutch and the Nordic languages
    *("nicht gefunden", "existiert nicht", "existiert leider nicht", "nicht mehr verfügbar", "gibt es nicht"),
    *("gibt es leider nicht", "nicht finden", "nicht vorhanden", "niet gevonden", "bestaat niet"),
    *("niet worden gevonden", "hittades inte", "inte hittas", "finns inte", "ikke fundet", "ikke funnet"),
    *("findes ikke", "finnes ikke", "ei löytynyt", "ei löydy"),
    # The Romance languages
    *("introuvable", "non trouvé", "pas trouvé", "pas été trouvé", "n'existe p", "no encontrad", "no existe"),
    *("no se encontr", "no se ha encontrado", "no se encuentra", "no se pudo encontrar", "non trovat"),
    *("non esiste", "non è stata trovata", "não encontrad", "não foi encontrad", "não existe"),
    *("nu a fost găsit", "no s'ha trobat"),
    # The Slavic languages, Hungarian, Greek and Turkish
    *("не найден", "не существует", "не знайден", "не існує", "не е намерена", "nie znaleziono"),
    *("nie została znaleziona", "nie istnieje", "nenalezen", "nebyla nalezena", "neexistuje", "nenašla"),
    *("nije pronađena", "nem található", "δεν βρέθηκε", "bulunamadı"),
    # Asia and the Middle East
    *("見つかりません", "存在しません", "不存在", "未找到", "找不到", "찾을 수 없", "존재하지 않"),
    *(
        "tidak ditemukan",
        "không tìm thấy",
        "ไม่พบ",
        "नहीं मिला",
        "غير موجود",
        "لم يتم العثور",
        "לא נמצא",
        "یافت نشد",
    ),
)

FOR_SALE_PHRASES = (
    *("domain is for sale", "domain may be for sale", "domain name is for sale", "website is for sale"),
    *("domain might be for sale", "domain is available for purchase", "domain is available for sale"),
    *("domain is parked", "domain has been parked", "page is parked", "parked free"),
    *("domain has expired", "domain name has expired", "domain is expired"),
    *(".com is for sale", ".net is for sale", ".org is for sale"),
    *("domain steht zum verkauf", "domain ist zu verkaufen", "domaine est à vendre", "dominio está en venta"),
    *("dominio está a la venta", "dominio è in vendita", "domínio está à venda", "domein is te koop"),
    *("domeinnaam is te koop", "домен продается", "домен продаётся", "domena jest na sprzedaż"),
    "域名正在出售",
)

# A registrar's own pages say these too.
SALES_PITCH_PHRASES = (
    *("buy this domain", "purchase this domain", "inquire about this domain", "offer on this domain"),
    *("domain for sale", "parked domain", "domain kaufen", "domain erwerben", "domaine à vendre"),
    *("acheter ce domaine", "dominio en venta", "comprar este dominio", "dominio in vendita", "域名出售"),
)

BLOCKED_PHRASES = (
    *("unusual traffic", "you are human", "you're human", "not a robot", "are you a robot"),
    *("in your country", "in your region", "in your location", "in ihrem land", "dans votre pays"),
)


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
