"""Cookies, sent back as they were set: some gates compare them byte for byte, quotes included."""

from http.cookiejar import Cookie

from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar


class CookieStore:
    def __init__(self) -> None:
        self._jar = CookieJar()
        self._is_empty = True

    def extract(self, response: Response, request: Request) -> None:
        if "Set-Cookie" in response.headers:
            self._is_empty = False
            self._jar.extract_cookies(response, request)

    def add_headers(self, url: str, headers: list[str]) -> None:
        if headers:
            values = [each.encode("latin-1") for each in headers]
            self.extract(Response(url, headers={"Set-Cookie": values}), Request(url))

    def cookie_header(self, url: str, given: str = "") -> str:
        """A cookie that the server has set since takes the place of the `given` one of its name."""
        if self._is_empty:
            return given
        kept = self._matching_pairs(url)
        names = {pair.partition("=")[0] for pair in kept}
        others = (pair.strip() for pair in given.split(";"))
        return "; ".join([*(pair for pair in others if pair and pair.partition("=")[0] not in names), *kept])

    def visible_to_scripts(self, url: str) -> dict[str, str]:
        """Those that a page's scripts may read."""
        hidden = {cookie.name for cookie in self._jar if _is_http_only(cookie)}
        pairs = (pair.partition("=") for pair in self._matching_pairs(url))
        return {name: value for name, _, value in pairs if name not in hidden}

    def _matching_pairs(self, url: str) -> list[str]:
        blank = Request(url)
        self._jar.add_cookie_header(blank)
        header = blank.headers.get("Cookie")
        return header.decode().split("; ") if header else []


def set_cookie_headers(response: Response) -> list[str]:
    return [value.decode("latin-1") for value in response.headers.getlist("Set-Cookie")]


def _is_http_only(cookie: Cookie) -> bool:
    return "httponly" in map(str.lower, cookie._rest)  # type: ignore[attr-defined]
