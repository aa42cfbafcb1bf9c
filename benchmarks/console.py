"""Times the console's pages on a large database of generated rows."""

import json
import re
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from http.cookiejar import CookieJar
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, OpenerDirector, ProxyHandler, build_opener

from linkspider.config import Config
from linkspider.console.admin.accounts import add_account
from linkspider.store.database import Database
from linkspider.store.reports import save_report
from linkspider.store.wikis import WikiStore
from linkspider.wiki.wikitext.profile import load_profile

_URLS, _HOSTS, _SITES, _RUNS = 1_000_000, 5000, 200, 365
_ROUNDS = 7
_PASSWORD = "only for the benchmark"
_FOOTER_LINK = "https://host0001.test/archive/papers/0000001.html"  # every page links to it
# The path of each page, and a text that the response must contain.
_PAGES = {
    "Overview": ("/", "Broken links, run by run"),
    "All links": ("/links", "Next page"),
    "All links, near the end": ("/links?after=https://host4990", "host4990.test"),
    "By domain": ("/links?domain=host2500.test", "0002500.html"),
    "By a URL's start": ("/links?words=https://host2500.test/archive", "0002500.html"),
    "By a part that no URL has": ("/links?words=nowhere", "Search on"),
    "Dead": ("/links?state=dead", "Next page"),
    "Alive, with a part that no URL has": ("/links?state=alive&words=nowhere", "Search on"),
    "Pinned": ("/links?state=permalive", "Next page"),
    "A link on 100,000 pages": (f"/link?url={_FOOTER_LINK}", "100,000 pages"),
    "False positives": ("/reviews", "Decline"),
    "Wiki settings": ("/wiki?site=site000", "Cite web"),
    "Audit log": ("/audit", "Next page"),
}


def time_pages() -> Iterator[tuple[str, float, float]]:
    """Yield each page's name, with its median and its longest response time in milliseconds."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "history.db")
        _fill_database(path)
        command = ["linkspider", "serve", "--port=0", f"--db={path}"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                origin = next(filter(None, (re.search(r"http://[\d.:]+", line) for line in server.stdout)))[0]
                browser = _log_in(origin)
                for name, (page, expected) in _PAGES.items():
                    times = [_time_request(browser, origin + page, expected) for _ in range(_ROUNDS)]
                    yield name, median(times), max(times)
            finally:
                server.terminate()


def _log_in(origin: str) -> OpenerDirector:
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    [token] = re.findall(r'name="csrf" value="([\w.]+)"', browser.open(f"{origin}/login").read().decode())
    browser.open(
        f"{origin}/login", urlencode({"csrf": token, "name": "bench", "password": _PASSWORD}).encode()
    )
    return browser


def _time_request(browser: OpenerDirector, url: str, expected: str) -> float:
    """Return the response time in milliseconds. Exit if the page lacks the expected text."""
    started = time.perf_counter()
    if expected not in browser.open(url).read().decode():
        raise SystemExit(f"{url} does not say {expected!r}")
    return 1000 * (time.perf_counter() - started)


def _fill_database(path: Path) -> None:
    urls = sorted(f"https://host{n % _HOSTS:04}.test/archive/papers/{n:07}.html" for n in range(_URLS))
    pages, now = [f"https://site000.test/page/{n}" for n in range(100_000)], time.time()
    with closing(Database(path)) as database:
        add_account(database, "bench", "bench", _PASSWORD, is_admin=True)
        WikiStore(database, "site000").update(profile=load_profile("en").model_dump(mode="json"))
        for site in range(_SITES):
            site_urls = urls if site == 0 else ()
            linked = ((url, pages if url == _FOOTER_LINK else pages[:3]) for url in site_urls)
            save_report(database, f"site{site:03}", (site + 1) * _RUNS, path.parent, linked)
    settings = json.dumps(Config(url="https://site000.test/").without_secrets())
    scans = json.dumps([[now, "ok", "HEAD"]] * 12)
    rows = {
        "runs VALUES (NULL, ?, ?, 1.7e9, 1.7e9, 60, 'finished', '', '[]', ?, NULL, NULL)": (
            (f"site{n // _RUNS:03}", settings, n % 40) for n in range(_SITES * _RUNS)
        ),
        """history VALUES (?, ?, 1.7e9, 1.7e9, 0, 0, 0, 0, ?, 1.7e9, '{"reason": "ok"}')""": (
            (url, "alive" if n % 10 else "dead", scans) for n, url in enumerate(urls)
        ),
        f"links VALUES (NULL, 'site000', {_RUNS}, ?, 'ok', 200, 'HEAD', NULL, 0, '', 0, 0, 1, 0, 1.7e9)": (
            (url,) for url in urls
        ),
        "audit VALUES (NULL, 1.7e9, 'bench', 'pinned', ?, '')": ((url,) for url in urls[:100_000]),
        "reviews (site, url, user, filed_at, comment, title, evidence, standing, reviewed_by)"
        " VALUES ('site000', ?, 'user', 1.7e9, '', '', 'ok', 'open', '')": ((url,) for url in urls[:10_000]),
        "pins VALUES (?, 'url', 'permalive', 'bench', 1.7e9, '')": ((url,) for url in urls[5::100]),
    }
    with closing(sqlite3.connect(path)) as connection, connection:
        for statement, values in rows.items():
            connection.executemany(f"INSERT INTO {statement}", values)
