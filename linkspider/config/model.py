"""Defines every setting. The command-line flags and their help are generated from this model."""

import os
import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Literal, Self, TypeVar
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from linkspider import __version__
from linkspider.config import values as v
from linkspider.core import urls
from linkspider.core.folders import SiteFolder, find_root
from linkspider.errors import SettingsError

T = TypeVar("T")
DEFAULT_HOST_DELAY = 1.0
HEAD_EXTENSIONS = (
    *("apng", "avif", "bmp", "gif", "heic", "ico", "jpeg", "jpg", "png", "svg", "tif", "tiff", "webp"),
    *("aac", "avi", "flac", "m4a", "m4v", "mkv", "mov", "mp3", "mp4", "mpeg", "mpg", "ogg", "ogv", "opus"),
    *("wav", "webm", "wmv", "eot", "otf", "ttf", "woff", "woff2"),
    *("7z", "apk", "bz2", "deb", "dmg", "exe", "gz", "iso", "jar", "msi", "rar", "rpm", "tar", "tgz"),
    *("whl", "xz", "zip", "zst"),
    *("doc", "docx", "epub", "odp", "ods", "odt", "pdf", "ppt", "pptx", "ps", "rtf", "xls", "xlsx"),
)
# These settings say how a process takes part in a run and where it stores things, not what it checks.
# So they may differ between the workers of a run, and when a run is resumed.
PROCESS_KEYS = {
    *("concurrency", "site_concurrency", "worker_timeout", "resume", "run_id", "redis"),
    *("out", "reports", "db", "browser", "ca_file", "scrapyd", "scrapyd_project"),
    *("baseline", "update_baseline"),
}
SECRET_KEYS = frozenset(
    {
        "auth",
        "cookie",
        "headers",
        "host_headers",
        "smtp",
        "archive_keys",
        "wiki_password",
        "wordpress_password",
    }
)


class Config(BaseModel):
    """The validated settings of a run, and the values derived from them."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    url: v.UrlOrPath | None = Field(None, description="the start page, or a folder of HTML and Markdown")
    paths: v.CommaList[v.LocalPath] = Field((), description="several files and folders to check in one run")
    base_url: v.BaseUrl | None = Field(None, description="the address at which the folder is published")
    generator: Literal["auto", "off", "mkdocs", "hugo", "jekyll", "docusaurus"] = Field(
        "auto", description="the site generator by whose rules a folder's sources are read"
    )
    site: v.SingleLine | None = Field(None, description="the name under which the site's runs are remembered")
    domains: v.CommaList[v.ServerName] = Field(
        (), description="more servers to crawl; *.example.org for subdomains"
    )
    include: v.CommaList[v.UrlPattern] = Field((), description="follow links only on pages that match")
    exclude: v.CommaList[v.UrlPattern] = Field((), description="never request URLs that match")
    exclude_regex: v.Regexes = Field((), description="skip links in which a regular expression is found")
    ignore_selectors: v.CommaList[v.Selector] = Field((), description="pass over links inside these elements")
    skip_cms_urls: bool = Field(
        True, description="skip the feeds, shortlinks and API URLs that WordPress adds"
    )
    head_extensions: v.CommaList[v.Extension] = Field(
        HEAD_EXTENSIONS, description="endings checked with HEAD"
    )
    offsite: bool = Field(True, description="check links to other servers")
    deep: bool = Field(False, description="read offsite pages, for soft 404s, parked domains and anchors")
    documents: bool = Field(False, description="read the links in the site's PDF and Office files")
    robots: bool = Field(True, description="obey the crawled servers' robots.txt")
    sitemaps: bool = Field(True, description="read the sitemaps that robots.txt names")
    conditional: bool = Field(True, description="fetch a page again only if the server says it has changed")
    render: Literal["never", "auto", "always"] = Field("never", description="also read pages in Chromium")
    browser: str | None = Field(None, description="the Chromium program, if it is not on PATH")

    max_links: v.Limit | None = Field(None, description="stop after this many URLs")
    max_time: v.TimeLimit | None = Field(None, description="stop after this many seconds")
    resume: bool = Field(False, description="go on with the site's last unfinished run")

    timeout: v.TimeLimit = Field(20, description="seconds for one request")
    retries: v.Count = Field(2, description="further tries after a failure that may pass")
    max_wait: v.Seconds = Field(65, description="seconds to wait for a server that limits its rate")
    accept_statuses: v.StatusTable = Field({}, description="error statuses that count as ok, such as 403,429")
    host_delay: v.DelayTable = Field({}, description="seconds between requests to one offsite domain")
    min_delay: v.Seconds = Field(0, description="least seconds between requests to any one server")
    concurrency: v.Limit = Field(128, description="requests in flight in all")
    site_concurrency: v.Limit = Field(8, description="requests in flight to the crawled servers")
    user_agent: v.SingleLine = Field(
        f"Mozilla/5.0 (compatible; linkspider/{__version__}; link checker)",
        description="the User-Agent header",
    )
    allow_private: bool | None = Field(None, description="follow links to loopback and private addresses")
    ca_file: v.ExistingFile | None = Field(None, description="a PEM file of more certificate authorities")

    auth: v.Login | None = Field(None, description="user:password for the crawled servers")
    cookie: v.SecretLine | None = Field(None, description="a Cookie header for the crawled servers")
    headers: v.Headers = Field({}, description="headers for the crawled servers")
    host_headers: v.HostHeaders = Field({}, description="headers for single offsite hosts")
    wordpress_user: v.SingleLine | None = Field(None, description="a user of the site's WordPress")
    wordpress_password: v.SecretLine | None = Field(None, description="that user's application password")
    skip_actions: bool | None = Field(None, description="skip logout, delete and token URLs of the site")

    max_page_size: v.Limit = Field(50 * 1024 * 1024, description="bytes of one page, after decompression")
    max_document_size: v.Limit = Field(50 * 1024 * 1024, description="bytes of one PDF or Office file")
    max_document_time: v.TimeLimit = Field(30, description="seconds for reading one PDF or Office file")
    max_redirects: v.Count = Field(20, description="redirects followed from one link")
    max_url_length: v.Limit = Field(16_384, description="characters in one URL")
    max_depth: v.Count = Field(1000, description="links between the start page and a page")
    max_repeats: v.Limit = Field(4, description="repeated parts in one page's path or query")
    max_variants: v.Limit = Field(100_000, description="pages that differ only in their query")
    calendar_past: v.Count = Field(30, description="years back that a calendar is leafed through")
    calendar_future: v.Count = Field(5, description="years ahead that a calendar is leafed through")

    due_only: bool = Field(False, description="skip offsite URLs whose next scan is not due")
    changed_only: bool = Field(False, description="skip pages whose lastmod in the sitemap has not changed")
    pins: v.PinTable = Field({}, description="a table of patterns or hosts to pinned states")
    outage_hosts: v.Count = Field(5, description="unreachable servers that show our own network to be down")

    archive: v.ArchiveSetting | None = Field(
        None, description="the base URL of a Wayback-style archive, or off"
    )
    timemaps: v.CommaList[v.ArchiveBaseUrl] = Field(
        (), description="prefixes of Memento TimeMaps to ask next"
    )
    archive_delay: v.Seconds = Field(2.5, description="seconds between look-ups in one archive")
    archive_time: v.Seconds = Field(120, description="seconds that a run spends on look-ups")
    archive_live: bool = Field(False, description="look up copies of live offsite links too")
    archive_save: bool = Field(False, description="have live offsite links with no copy saved")
    archive_keys: v.ArchiveKeys | None = Field(None, description="access-key:secret-key, for saving")

    find_moved: bool = Field(True, description="search for the new address of a dead page")
    search_time: v.Seconds = Field(120, description="seconds that a run spends searching for moved pages")

    api: v.ApiUrl | None = Field(None, description="the wiki's api.php")
    wiki_user: v.SingleLine | None = Field(
        None, description="the bot's login, as Special:BotPasswords gives it"
    )
    wiki_password: v.SecretLine | None = Field(None, description="the bot's password")
    profile: str | None = Field(None, description="the wiki's conventions: en, de, plain or a file")
    namespaces: v.Namespaces = Field(("0",), description="the namespaces to read, by number or name")
    titles: v.Titles = Field((), description="read only these pages, separated by |")
    apply: bool = Field(False, description="write to the wiki")
    mode: Literal["edit", "talk", "both"] = Field("edit", description="edit, post on talk pages, or both")
    edit_delay: v.Seconds = Field(10, description="seconds between edits")
    scan: bool = Field(True, description="check the wiki's links")
    tag_override: bool = Field(True, description="believe a dead tag over the scan")
    convert_to_cites: bool = Field(True, description="make a citation of a reference that is only a link")
    batch_size: v.Limit = Field(5000, description="articles read at a time")
    maxlag: int = Field(5, description="seconds of database lag at which the bot waits")

    out: v.UserPath | None = Field(None, description="the report folder")
    reports: v.UserPath = Field(Path("reports"), description="where out and db lie unless they are set")
    db: v.DatabaseLocation = Field(
        Path("reports/linkspider.db"), description="a SQLite file or a PostgreSQL URL"
    )
    fail_on_warnings: bool = Field(
        False, description="in a folder, count undefined references and links to localhost as broken"
    )
    fail_on: Literal["any", "dead", "new"] = Field(
        "any", description="the broken links that make the exit status 1: any, dead (or onsite), or new"
    )
    baseline: v.UserPath | None = Field(
        None, description="a file of known findings, which do not fail the check"
    )
    update_baseline: bool = Field(False, description="write the findings to the baseline")

    maintainer: v.MailAddress | None = Field(None, description="the site's administrator")
    maintainers: v.MaintainerTable = Field({}, description="a table of page patterns to addresses")
    smtp: v.SmtpUrl | None = Field(None, description="the mail server; without one, mails stay on disk")
    mail_from: v.Sender | None = Field(None, description="the sender of the mails")
    mail_domains: v.CommaList[v.MailDomain] = Field((), description="where addresses read from pages may be")
    remind_after: v.Seconds = Field(30, description="days until a finding is mailed again")
    wait_until_dead: bool = Field(False, description="mail an offsite link only once it is dead")
    language: v.Language | None = Field(None, description="the language of the report and the mails")
    languages: v.LanguageTable = Field({}, description="a table of mail addresses or domains to languages")
    mail_intro: v.TextByLanguage = Field({}, description="the site's own opening lines for each mail")
    console_url: v.BaseUrl | None = Field(None, description="the console's address, for each editor's page")

    redis: v.RedisUrl | None = Field(None, description="share the run with other workers, through this Redis")
    run_id: v.SingleLine | None = Field(None, description="a name for the shared run")
    worker_timeout: v.TimeLimit = Field(15, ge=1, description="seconds until a silent worker is given up")
    scrapyd: v.CommaList[v.ScrapydUrl] = Field(
        (), description="the Scrapyd servers whose jobs the console shows"
    )
    scrapyd_project: v.SingleLine = Field(
        "linkspider", description="the name under which the egg is deployed"
    )

    @model_validator(mode="after")
    def _default_db_to_reports_folder(self) -> Self:
        if "db" not in self.model_fields_set and "reports" in self.model_fields_set:
            self.db = self.reports / "linkspider.db"
        return self

    @model_validator(mode="after")
    def _default_url_to_root_of_paths(self) -> Self:
        if self.paths and self.url is None:
            self.url = os.path.join(os.path.commonpath(list(map(find_root, self.paths))), "")  # noqa: PTH118
        for path in self.paths:
            if not (self.url and self.url.endswith(os.sep) and path.startswith(self.url)):
                raise SettingsError(f"paths: {path} is not in the folder that url names; leave url out")
        return self

    @model_validator(mode="after")
    def _move_login_out_of_url(self) -> Self:
        """Move a `user:password@` from the URL to `auth`, because the URL is shown and stored everywhere."""
        for key in ("api", "url"):
            url = getattr(self, key) or ""
            if not urls.is_web_url(url):
                continue
            parsed = urls.parse(url)
            if parsed.has_credentials():
                self.auth = SecretStr(f"{unquote(parsed.username)}:{unquote(parsed.password)}")
                parsed.username = parsed.password = ""
                setattr(self, key, parsed.href)
        return self

    @property
    def folder(self) -> SiteFolder | None:
        """The local folder that is checked, or None for a website or a wiki."""
        if self.url is None or urls.is_web_url(self.url):
            return None
        folder = SiteFolder.from_path(self.url, self.site or self.url, self.base_url, self.paths)
        return folder._replace(generator=self.generator, checks_offsite=self.offsite)

    @property
    def display_target(self) -> str:
        """The URL or path that is checked, as it is shown to people."""
        return self.url or self.start_url

    @property
    def public_host(self) -> str | None:
        """The host on which the site is published, or None for a folder without a `base_url`."""
        url = self.base_url if self.folder else self.start_url
        return urls.get_host(url) if url else None

    @property
    def start_url(self) -> str:
        """The URL at which the crawl starts. Raises SettingsError if there is nothing to check."""
        if folder := self.folder:
            return f"{folder.origin}/"
        if self.url is None and self.api:
            return self.api
        if self.url is None:
            raise SettingsError(
                "no url to check: run 'linkspider check URL' or 'scrapy crawl linkspider -a url=URL',"
                ' or put url = "https://example.org/" in linkspider.toml'
            )
        return self.url

    @property
    def site_name(self) -> str:
        """The name under which the site's runs are stored: `site`, or one derived from the URL or path."""
        if folder := self.folder:
            return self.site or str(folder.root.joinpath(*folder.single_file))
        start = urls.parse(self.start_url)
        return self.site or start.host + start.pathname.rstrip("/")

    @property
    def report_folder(self) -> Path:
        """The folder for the report: `out`, or a folder in `reports` that is named after the site."""
        if self.out:
            return self.out
        name = unquote(self.site_name)
        if self.folder and not self.site:
            path = Path(self.site_name)
            if path.is_relative_to(Path.cwd()):
                name = "/".join(path.relative_to(Path.cwd()).parts) or path.name
        name = re.sub(r"[^\w.-]+", "_", name).strip("._") or "site"
        if len(name) > 60:
            name = f"{name[:50]}-{sha256(name.encode()).hexdigest()[:8]}"
        return self.reports / name

    @property
    def skips_cms_urls(self) -> bool:
        """True if generated URLs are skipped. In a folder they cost nothing, and must exist as files."""
        return self.skip_cms_urls and not self.folder

    @property
    def logged_in(self) -> bool:
        """True if requests to the site may carry credentials: a login, a cookie or custom headers."""
        return bool(self.auth or self.cookie or self.headers)

    @property
    def login_digest(self) -> str:
        """A short digest of the user name, the cookie and the headers, or "" without them.

        It is stored, so the password is left out: that could be guessed from it.
        """
        if not self.logged_in:
            return ""
        user = self.auth.get_secret_value().partition(":")[0] if self.auth else ""
        cookie = self.cookie.get_secret_value() if self.cookie else ""
        headers = sorted((name.lower(), value.get_secret_value()) for name, value in self.headers.items())
        return sha256(repr((user, cookie, headers)).encode()).hexdigest()[:6]

    @property
    def bot_name(self) -> str:
        """The bot's account name, as it appears in the wiki's page history."""
        name = (self.wiki_user or "").partition("@")[0].replace("_", " ").strip()
        return name[:1].upper() + name[1:]

    @property
    def archives_live_links(self) -> bool:
        return self.archive_live or self.archive_save

    def get_host_delay(self, host: str) -> float:
        """Return the seconds between requests to an offsite host. The most specific `host_delay` applies."""
        return max(next(_values_for_host(self.host_delay, host), DEFAULT_HOST_DELAY), self.min_delay)

    def accepts(self, url: str, status: int) -> bool:
        """Return True if `accept_statuses` has this error status, for the URL's host or for all hosts."""
        if status < 400:
            return False
        lists = _values_for_host(self.accept_statuses, urls.get_host(url))
        return any(status in accepted for accepted in lists)

    def without_secrets(self) -> dict[str, object]:
        """Return the settings as JSON values, leaving out those that hold credentials."""
        return self.model_dump(mode="json", exclude=set(SECRET_KEYS))


def _values_for_host(table: Mapping[str, T], host: str) -> Iterator[T]:
    """Yield a table's values that apply to a host, the most specific first. Ports are ignored."""
    by_name = {re.sub(r":\d+$", "", name): value for name, value in table.items()}
    labels = host.split(".")
    names = [host, *("*." + ".".join(labels[n:]) for n in range(len(labels))), "*"]
    return (by_name[name] for name in names if name in by_name)
