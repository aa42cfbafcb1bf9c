"""Answers with 200 that are not the page, told by content alone: a capture allows no probe."""

import re

from linkspider.core import urls
from linkspider.core.checks import logins, soft404
from linkspider.core.checks.bot_protection import detect_bot_protection
from linkspider.core.checks.steps import FetchResult
from linkspider.core.extract.document import Document, PageText

_FILE_EXTENSION = re.compile(r"\.(pdf|docx?|xlsx?|pptx?|zip|gz|jpe?g|png|gif|mp[34])$")
_MENTIONS_REQUESTED_PAGE = re.compile(
    r"(page|file|article|url) you|requested (page|url)|this page|diese seite|cette page"
)
_SERVER_ERROR_TEXT = re.compile(
    r"\b([45]\d\d (forbidden|unauthorized|bad)|internal server error|service (temporarily )?unavailable"
    r"|bad gateway|gateway time-?out|access denied|database (connection|error)"
    r"|(account|site) (has been )?suspended"
    r"|welcome to nginx|apache2? .{0,20}default page|iis windows server|it works!|bandwidth limit exceeded"
    r"|(down for|under) maintenance|under construction|just a moment\.\.\.)|^forbidden"
)
_MAX_NOTICE_LENGTH_WITH_MENUS = 2 * soft404.MAX_NOTICE_LENGTH


def is_error_page(original: str, answer: FetchResult) -> bool:
    page = answer.page
    if detect_bot_protection(answer):
        return True
    if page is None:
        text = PageText(text=answer.body.decode("utf-8", "replace"))
        is_empty = answer.status == 204 or answer.headers.get("content-length") == "0"
        return is_empty or soft404.says_not_found(text) or bool(_SERVER_ERROR_TEXT.search(_notice_text(text)))
    return (
        bool(_FILE_EXTENSION.search(urls.parse(original).pathname.lower()))
        or not (page.page_text.title or page.page_text.text or page.links)
        or (
            len(page.page_text.text) < soft404.MAX_SHORT_PAGE_LENGTH
            and bool(_SERVER_ERROR_TEXT.search(_notice_text(page.page_text)))
        )
        or _is_not_found_page(page)
        or (
            soft404.says_for_sale(original, page.page_text)
            and len(page.page_text.text) < soft404.MAX_SHORT_PAGE_LENGTH
        )
        or (logins.is_login_page(original, page.page_text) and not logins.is_login_or_signup_url(original))
        or (page.refresh is not None and len(page.page_text.text) < soft404.MAX_NOTICE_LENGTH / 2)
    )


def _is_not_found_page(page: Document) -> bool:
    gist = page.page_text
    if not soft404.says_not_found(gist):
        return False
    is_short = len(gist.text) < soft404.MAX_SHORT_PAGE_LENGTH
    return (
        soft404.is_clearly_not_found(gist)
        or len(gist.text) < _MAX_NOTICE_LENGTH_WITH_MENUS
        or (is_short and bool(_MENTIONS_REQUESTED_PAGE.search(gist.text.lower())))
    )


def _notice_text(gist: PageText) -> str:
    return f"{soft404.get_headline(gist)} {gist.text.lower() if len(gist.text) < soft404.MAX_NOTICE_LENGTH else ''}"
