"""Which URLs belong to the site, and on which pages links are followed."""

from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.patterns import UrlMatcher


class SiteScope:
    def __init__(self, config: Config) -> None:
        start = urls.parse(config.start_url)
        self.start_urls = [start.href]
        self.adopted_urls: list[str] = []  # the URLs by which further servers became the site's
        self._api = None if config.url else config.api  # of a wiki, whose server's other URLs are offsite
        self._onsite_prefixes = () if self._api else (f"{start.origin}/",)  # spares most URLs the parser
        self.folder = config.folder
        domains = () if self.folder else config.domains
        self._servers = {start.host} | {name for name in domains if not name.startswith("*.")}
        self._parent_domains = tuple(name[1:] for name in domains if name.startswith("*."))
        self._servers |= {name[1:] for name in self._parent_domains}
        if not (domains or self.folder or urls.is_ip_address(start.hostname)):
            bare = urls.strip_www(start.host)
            self._servers |= {bare, f"www.{bare}"}
        self._include = UrlMatcher(config.include) if config.include else None
        limited_to_folder = start.pathname.endswith("/") and not config.domains
        self._path_prefixes = [start.pathname if limited_to_folder else "/"]

    @property
    def is_wiki(self) -> bool:
        return bool(self._api)

    @property
    def servers(self) -> list[str]:
        return [] if self.folder else sorted(self._servers | {f"*{name}" for name in self._parent_domains})

    @property
    def hosts(self) -> set[str]:
        if self.folder:
            return {urls.strip_www(urls.get_host(url)) for url in [self.folder.base_url] if url}
        return {urls.strip_www(urls.get_host(f"http://{server}")) for server in self._servers}

    def is_onsite(self, url: str) -> bool:
        """Takes any link target, valid or not."""
        if url.startswith(self._onsite_prefixes):
            return True
        if self.folder or not urls.is_web_url(url):
            return False
        if self._api:
            return url.partition("?")[0] == self._api
        server = urls.get_server(url)
        return server in self._servers or server.endswith(self._parent_domains)

    def is_offsite(self, url: str, final_url: str | None) -> bool:
        """Whether another server decides about the link. An href that is no URL is the site's own mistake."""
        return any(each and urls.is_web_url(each) and not self.is_onsite(each) for each in (url, final_url))

    def includes(self, url: str) -> bool:
        if url in self.start_urls:
            return True
        if self.folder and self.folder.single_file:
            return url == self.folder.file_url(self.folder.single_file)
        if self._include:
            return self._include.match(url)
        return urls.parse(url).pathname.startswith(tuple(self._path_prefixes))

    def adopt_server(self, url: str) -> None:
        """The start URL redirects through `url`: its `www.` twin and its https port are the site too."""
        start, target = urls.parse(self.start_urls[0]), urls.parse(url)
        same_host = urls.strip_www(start.hostname) == urls.strip_www(target.hostname)
        if same_host and (
            start.port == target.port or (start.protocol, target.protocol) == ("http:", "https:")
        ):
            self._servers.add(target.host)
            self.adopted_urls.append(url)

    def set_final_start_url(self, url: str) -> None:
        """The start URL ended at `url`, which is the start page from now on."""
        self.adopt_server(url)
        if self.is_onsite(url):
            path = urls.parse(url).pathname
            if not self.includes(url):
                self._path_prefixes.append(path[: path.rindex("/") + 1])
            self.start_urls.append(url)
