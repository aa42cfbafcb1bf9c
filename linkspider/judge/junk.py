"""Answers with 200 that are not the page, told by content alone: a capture allows no probe."""

import re

from linkspider import urls
from linkspider.extract.document import Document, Gist
from linkspider.judge import impostors, logins
from linkspider.judge.steps import Answer
from linkspider.judge.walls import wall_in

_FILE_ENDING = re.compile(r"\.(pdf|docx?|xlsx?|pptx?|zip|gz|jpe?g|png|gif|mp[34])$")
_ABOUT_THE_REQUEST = re.compile(
    r"(page|file|article|url) you|requested (page|url)|this page|diese seite|cette page"
)
_SERVER_NOTICE = re.compile(
    r"\b([45]\d\d (forbidden|unauthorized|bad)|internal server error|service (temporarily )?unavailable"
    r"|bad gateway|gateway time-?out|access denied|database (connection|error)"
    r"|(account|site) (has been )?suspended"
    r"|welcome to nginx|apache2? .{0,20}default page|iis windows server|it works!|bandwidth limit exceeded"
    r"|(down for|under) maintenance|under construction|just a moment\.\.\.)|^forbidden"
)
_NOTICE_WITH_MENUS = 2 * impostors.BRIEF_TEXT


def is_junk(original: str, answer: Answer) -> bool:
    page = answer.page
    if wall_in(answer):
        return True
    if page is None:
        text = Gist(text=answer.body.decode("utf-8", "replace"))
        is_empty = answer.status == 204 or answer.headers.get("content-length") == "0"
        return is_empty or impostors.says_not_found(text) or bool(_SERVER_NOTICE.search(_notice_in(text)))
    return (
        bool(_FILE_ENDING.search(urls.parts(original).pathname.lower()))
        or not (page.gist.title or page.gist.text or page.links)
        or (len(page.gist.text) < impostors.SHORT_TEXT and bool(_SERVER_NOTICE.search(_notice_in(page.gist))))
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


def _notice_in(gist: Gist) -> str:
    return (
        f"{impostors.headline_of(gist)} {gist.text.lower() if len(gist.text) < impostors.BRIEF_TEXT else ''}"
    )
