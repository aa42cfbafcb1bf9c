"""Serves a site and all its other hosts, and tells from the log what was asked for."""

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

_ECHO = Path("/usr/lib/nginx/modules/ngx_http_echo_module.so")


class Served(NamedTuple):
    pages: float  # the share of the site's pages that were fetched
    offsite: float
    unchanged: int  # answers of 304
    repeated: int  # requests for a page or offsite URL beyond its first


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return int(trial.getsockname()[1])


@contextmanager
def serving(site: Site, folder: Path) -> Iterator[Path]:
    """Gives the log."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not (program and _ECHO.exists()):
        raise SystemExit("install nginx with its echo module: apt install nginx-light")
    folder.chmod(0o755)
    (folder / "nginx.conf").write_text(_settings(site, folder))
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


def take_log(log: Path, site: Site) -> Served:
    """Empties it."""
    time.sleep(0.3)
    fetched, asked, unchanged = set[str](), Counter[str](), 0
    with log.open("r+", errors="replace") as file:
        for line in file:
            status, method, url = line.split()[:3]
            asked[_plain(url)] += 1
            unchanged += status == "304"
            if method == "GET" and status in ("200", "304"):
                fetched.add(url + "index.html" * url.endswith("/"))
        file.truncate(0)
    pages = sum(site.url(path) in fetched for path in site.pages)
    offsite = sum(_plain(url) in asked for url in site.offsite)
    repeated = sum(max(asked[_plain(url)] - 1, 0) for url in (*map(site.url, site.pages), *site.offsite))
    return Served(pages / len(site.pages), offsite / len(site.offsite), unchanged, repeated)


def _plain(url: str) -> str:
    """Programs differ in what they escape."""
    return unquote(url).rstrip("/?")


def _settings(site: Site, folder: Path) -> str:
    def listens(hosts: list[str]) -> str:
        return "".join(f"listen {host}:{site.port};\n" for host in hosts)

    wait = f"echo_sleep {site.latency};" if site.latency else ""
    front = f"location / {{ {wait} echo_exec @files; }} location @files {{ }}" if wait else ""
    paper = f"{wait} echo paper;" if wait else "return 200 paper;"
    silent = f"server {{ {listens(site.silent_hosts)} location / {{ echo_sleep 3600; echo; }} }}"
    temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    return f"""
load_module {_ECHO};
daemon off; pid nginx.pid; worker_processes 1; worker_rlimit_nofile 16000; worker_shutdown_timeout 1;
events {{ worker_connections 8000; }}
http {{
  {"".join(f"{name}_temp_path {folder};" for name in temporary)}
  types {{ text/html html; text/css css; text/javascript js; image/png png; image/svg+xml svg; }}
  log_format asked escape=none '$status $request_method http://$server_addr:$server_port$request_uri';
  access_log access.log asked buffer=256k flush=100ms;
  keepalive_requests 1000000; sendfile on; charset utf-8;
  add_header LinkChecker yes always; # lets that program lift its throttle
  server {{ {listens(["127.0.0.1"])} root {site.root}; {front} }}
  server {{ {listens(site.hosts)} location / {{ {paper} }} location = /robots.txt {{ return 404; }} }}
  {silent if site.silent_hosts else ""}
}}
"""
