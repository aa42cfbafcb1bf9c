"""Stores cookies and sends them back exactly as they were set.

Some access checks compare a cookie byte for byte, including its quotes.
"""

from http.cookiejar import Cookie

from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar


class CookieStore:
    """A cookie jar that builds Cookie headers for URLs."""

    def __init__(self) -> None:
        self._jar = CookieJar()
        self._is_empty = True

    def extract(self, response: Response, request: Request) -> None:
        """Store the cookies that a response sets."""
        if "Set-Cookie" in response.headers:
            self._is_empty = False
            self._jar.extract_cookies(response, request)

    def add_headers(self, url: str, headers: list[str]) -> None:
        """Store the cookies in Set-Cookie headers that another worker received from `url`."""
        if headers:
            values = [header.encode("latin-1") for header in headers]
            self.extract(Response(url, headers={"Set-Cookie": values}), Request(url))

    def cookie_header(self, url: str, configured: str = "") -> str:
        """Return the Cookie header for a URL: the `configured` cookies and the stored ones.

        A stored cookie replaces a configured one of the same name, since the server has set it more recently.
        """
        if self._is_empty:
            return configured
        stored = self._matching_pairs(url)
        names = {pair.partition("=")[0] for pair in stored}
        others = (pair.strip() for pair in configured.split(";"))
        return "; ".join(
            [*(pair for pair in others if pair and pair.partition("=")[0] not in names), *stored]
        )

    def visible_to_scripts(self, url: str) -> dict[str, str]:
        """Return the URL's cookies that are not HttpOnly, by name."""
        hidden = {cookie.name for cookie in self._jar if _is_http_only(cookie)}
        pairs = (pair.partition("=") for pair in self._matching_pairs(url))
        return {name: value for name, _, value in pairs if name not in hidden}

    def _matching_pairs(self, url: str) -> list[str]:
        request = Request(url)
        self._jar.add_cookie_header(request)
        header = request.headers.get("Cookie")
        return header.decode().split("; ") if header else []


def set_cookie_headers(response: Response) -> list[str]:
    """Return the values of a response's Set-Cookie headers."""
    return [value.decode("latin-1") for value in response.headers.getlist("Set-Cookie")]


def _is_http_only(cookie: Cookie) -> bool:
    return "httponly" in map(str.lower, cookie._rest)  # type: ignore[attr-defined]
