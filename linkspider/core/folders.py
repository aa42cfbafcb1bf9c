"""A folder that is checked as a site. Within a run its files have URLs on a server that cannot exist."""

import os
import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from linkspider.core import urls

HTML_EXTENSIONS = (".html", ".htm", ".xhtml")
MARKDOWN_EXTENSIONS = (".md", ".markdown")
OUTSIDE_ROOT_PREFIX = "/../"  # starts the URL of a link that climbs out of the folder
_ORIGIN = re.compile(r"https://[0-9a-f]{12}\.folder\.invalid(?=/)")


class SiteFolder(NamedTuple):
    root: Path
    single_file: tuple[str, ...]  # a file's path below the root, if just that file is checked
    origin: str  # one for each site, since the history of a URL belongs to all sites
    base_url: str | None

    @classmethod
    def from_path(cls, path: str, site: str, base_url: str | None) -> Self:
        """The path of a folder ends in a separator."""
        origin = f"https://{sha256(site.encode()).hexdigest()[:12]}.folder.invalid"
        if path.endswith(os.sep):
            return cls(Path(path), (), origin, base_url)
        root = (is_markdown(path) and find_repository_root(Path(path).parent)) or Path(path).parent
        return cls(root, Path(path).relative_to(root).parts, origin, base_url)

    def file_url(self, names: tuple[str, ...]) -> str:
        path = quote(os.fsencode("/".join(names)), safe="/!$&'()*+,;=:@[]")
        return urls.parse(f"{self.origin}/{path}").href

    def from_display_url(self, url: str) -> str:
        return (
            self.origin + url
            if url.startswith("/") and not url.startswith((OUTSIDE_ROOT_PREFIX, "//"))
            else url
        )

    def to_public_url(self, url: str) -> str:
        """The address that a file will have, which is the one that its links start from."""
        return url.replace(f"{self.origin}/", self.base_url, 1) if self.base_url else url

    def from_public_url(self, url: str) -> str:
        """A link to the site's own address, under http or https and with or without www, as one to a file."""
        if self.base_url is None or not urls.is_web_url(url):
            return url
        base, link = urls.parse(self.base_url), urls.parse(url)
        is_own_server = urls.strip_www(link.host) == urls.strip_www(base.host)
        if not (is_own_server and f"{link.pathname}/".startswith(base.pathname)):
            return url
        return f"{self.origin}/{link.pathname[len(base.pathname) :]}{link.search}"


def find_repository_root(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def is_file_url(url: str) -> bool:
    return bool(_ORIGIN.match(url))


def is_markdown(url: str) -> bool:
    return url.lower().endswith(MARKDOWN_EXTENSIONS)


def to_display_url(url: str) -> str:
    """A file's URL as people and programs get it: the path from the folder's root."""
    return url[origin.end() :] if (origin := _ORIGIN.match(url)) else url


def to_relative_path(shown_url: str) -> str:
    """Relative to the folder."""
    return unquote(shown_url).removeprefix("/")
