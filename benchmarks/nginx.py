"""Serves a benchmark site and the hosts that it links to with nginx, and analyzes the access log."""

import shutil
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from benchmarks.sites import Site

_ECHO_MODULE = Path("/usr/lib/nginx/modules/ngx_http_echo_module.so")


class RequestStats(NamedTuple):
    """What a link checker requested, according to the access log."""

    pages: float  # the share of the site's pages that were fetched
    offsite: float  # the share of its offsite URLs that were requested
    unchanged: int  # the number of 304 responses
    repeated: int  # requests for a page or offsite URL beyond its first

    @property
    def is_complete(self) -> bool:
        """True if every page and every offsite URL was requested."""
        return self.pages == 1 and self.offsite == 1


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving(site: Site, folder: Path) -> Iterator[Path]:
    """Run nginx for the site, with its files in `folder`, and yield the path of the access log."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not (program and _ECHO_MODULE.exists()):
        raise SystemExit("install nginx with its echo module: apt install nginx-light")
    folder.chmod(0o755)
    (folder / "nginx.conf").write_text(_build_config(site, folder))
    server = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
    try:
        while not (folder / "nginx.pid").exists():
            if server.poll() is not None:
                raise SystemExit((folder / "error.log").read_text())
            time.sleep(0.05)
        yield folder / "access.log"
    finally:
        server.terminate()
        server.wait()


def read_and_clear_log(log: Path, site: Site) -> RequestStats:
    """Return the statistics of the requests in the access log, and empty it for the next run."""
    time.sleep(0.3)  # nginx flushes its log every 100 ms
    fetched, requested, unchanged = set[str](), Counter[str](), 0
    with log.open("r+", errors="replace") as file:
        for line in file:
            status, method, url = line.split()[:3]
            requested[_normalize_url(url)] += 1
            unchanged += status == "304"
            if method == "GET" and status in ("200", "304"):
                fetched.add(f"{url}index.html" if url.endswith("/") else url)
        file.truncate(0)
    pages = sum(site.url(path) in fetched for path in site.pages)
    offsite = sum(_normalize_url(url) in requested for url in site.offsite)
    repeated = sum(
        max(requested[_normalize_url(url)] - 1, 0) for url in (*map(site.url, site.pages), *site.offsite)
    )
    return RequestStats(pages / len(site.pages), offsite / len(site.offsite), unchanged, repeated)


def _normalize_url(url: str) -> str:
    """Return the URL in a form that can be compared, since the programs escape different characters."""
    return unquote(url).rstrip("/?")


def _build_config(site: Site, folder: Path) -> str:
    def listens(hosts: list[str]) -> str:
        return "".join(f"listen {host}:{site.port};\n" for host in hosts)

    wait = f"echo_sleep {site.latency};" if site.latency else ""
    site_locations = f"location / {{ {wait} echo_exec @files; }} location @files {{ }}" if wait else ""
    offsite_reply = f"{wait} echo paper;" if wait else "return 200 paper;"
    silent = f"server {{ {listens(site.silent_hosts)} location / {{ echo_sleep 3600; echo; }} }}"
    temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    return f"""
load_module {_ECHO_MODULE};
daemon off; pid nginx.pid; worker_processes 1; worker_rlimit_nofile 16000; worker_shutdown_timeout 1;
events {{ worker_connections 8000; }}
http {{
  {"".join(f"{name}_temp_path {folder};" for name in temporary)}
  types {{ text/html html; text/css css; text/javascript js; image/png png; image/svg+xml svg; }}
  log_format requests escape=none '$status $request_method http://$server_addr:$server_port$request_uri';
  access_log access.log requests buffer=256k flush=100ms;
  keepalive_requests 1000000; sendfile on; charset utf-8;
  add_header LinkChecker yes always; # without this header, LinkChecker limits its request rate
  server {{ {listens(["127.0.0.1"])} root {site.root}; {site_locations} }}
  server {{ {listens(site.hosts)} location / {{ {offsite_reply} }}
    location = /robots.txt {{ return 404; }} }}
  {silent if site.silent_hosts else ""}
}}
"""
