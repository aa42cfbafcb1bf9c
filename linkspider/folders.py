"""A folder that is checked as a site. Within a run its files have URLs on a server that cannot exist."""

import os
import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from linkspider import urls

HTML_ENDINGS = (".html", ".htm", ".xhtml")
MARKDOWN_ENDINGS = (".md", ".markdown")
ABOVE = "/../"  # starts the URL of a link that climbs out of the folder
_ORIGIN = re.compile(r"https://[0-9a-f]{12}\.folder\.invalid(?=/)")


class Folder(NamedTuple):
    root: Path
    only: tuple[str, ...]  # a file's path below the root, if just that file is checked
    origin: str  # one for each site, since the history of a URL belongs to all sites
    base_url: str | None

    @classmethod
    def at(cls, path: str, site: str, base_url: str | None) -> Self:
        """The path of a folder ends in a separator."""
        origin = f"https://{sha256(site.encode()).hexdigest()[:12]}.folder.invalid"
        if path.endswith(os.sep):
            return cls(Path(path), (), origin, base_url)
        root = (is_markdown(path) and repository_of(Path(path).parent)) or Path(path).parent
        return cls(root, Path(path).relative_to(root).parts, origin, base_url)

    def url_of(self, names: tuple[str, ...]) -> str:
        path = quote(os.fsencode("/".join(names)), safe="/!$&'()*+,;=:@[]")
        return urls.parts(f"{self.origin}/{path}").href

    def unshown(self, url: str) -> str:
        return self.origin + url if url.startswith("/") and not url.startswith((ABOVE, "//")) else url

    def published(self, url: str) -> str:
        """The address that a file will have, which is the one that its links start from."""
        return url.replace(f"{self.origin}/", self.base_url, 1) if self.base_url else url

    def unpublished(self, url: str) -> str:
        """A link to the site's own address, under http or https and with or without www, as one to a file."""
        if self.base_url is None or not urls.is_web_url(url):
            return url
        base, link = urls.parts(self.base_url), urls.parts(url)
        is_own_server = urls.without_www(link.host) == urls.without_www(base.host)
        if not (is_own_server and f"{link.pathname}/".startswith(base.pathname)):
            return url
        return f"{self.origin}/{link.pathname[len(base.pathname) :]}{link.search}"


def repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def is_file_url(url: str) -> bool:
    return bool(_ORIGIN.match(url))


def is_markdown(url: str) -> bool:
    return url.lower().endswith(MARKDOWN_ENDINGS)


def shown(url: str) -> str:
    """A file's URL as people and programs get it: the path from the folder's root."""
    return url[origin.end() :] if (origin := _ORIGIN.match(url)) else url


def file_name(shown_url: str) -> str:
    """Relative to the folder."""
    return unquote(shown_url).removeprefix("/")
