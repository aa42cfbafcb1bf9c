"""Captures that were answered with 200, but are not the page. No probe can be sent to the past."""

import re

from linkspider import urls
from linkspider.extract.document import Document
from linkspider.judge import impostors, logins
from linkspider.judge.steps import Answer
from linkspider.judge.walls import wall_in

_FILE_ENDING = re.compile(r"\.(pdf|docx?|xlsx?|pptx?|zip|gz|jpe?g|png|gif|mp[34])$")
_ABOUT_THE_REQUEST = re.compile(
    r"(page|file|article|url) you|requested (page|url)|this page|diese seite|cette page"
)
_NOTICE_WITH_MENUS = 2 * impostors.BRIEF_TEXT


def is_junk(original: str, answer: Answer) -> bool:
    page = answer.page
    if wall_in(answer):
        return True
    if page is None:
        return False
    return (
        bool(_FILE_ENDING.search(urls.parts(original).pathname.lower()))
        or _is_error_page(page)
        or (impostors.says_for_sale(original, page.gist) and len(page.gist.text) < impostors.SHORT_TEXT)
        or (logins.is_login_page(original, page.gist) and not logins.leads_to_login_anyway(original))
        or (page.refresh is not None and len(page.gist.text) < impostors.BRIEF_TEXT / 2)
    )


def _is_error_page(page: Document) -> bool:
    gist = page.gist
    if not impostors.says_not_found(gist):
        return False
    is_short = len(gist.text) < impostors.SHORT_TEXT
    return (
        impostors.is_plainly_not_found(gist)
        or len(gist.text) < _NOTICE_WITH_MENUS
        or (is_short and bool(_ABOUT_THE_REQUEST.search(gist.text.lower())))
    )
