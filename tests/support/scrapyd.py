"""A real Scrapyd on loopback, with the project deployed to it by scrapyd-deploy."""

import json
import shutil
import subprocess
import sys
from base64 import b64encode
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

from support.running import PROJECT, QUICK, Run, wait_until
from support.servers import PASSWORD, free_port
from support.web import is_listening

_SETTINGS = """[scrapyd]
http_port = {port}
username = operator
password = {password}
poll_interval = 0.1
max_proc = 2
jobs_to_keep = 100
items_dir = items
"""


class Node:
    def __init__(self, terminal):
        self.terminal, self.port = terminal, free_port()
        self.name = f"http://127.0.0.1:{self.port}"
        self.url = self.name.replace("//", f"//operator:{PASSWORD}@")
        self.reports = terminal.folder / "chosen"

    def call(self, endpoint, **fields):
        form, is_list = urlencode({"project": "linkspider"} | fields), endpoint.startswith("list")
        login = b64encode(f"operator:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/x-www-form-urlencoded"}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=100)
        connection.request(
            *(("GET", f"/{endpoint}?{form}", None) if is_list else ("POST", f"/{endpoint}", form)), headers
        )
        with connection.getresponse() as response:
            result = json.load(response)
        assert result["status"] == "ok", result
        return result

    def schedule(self, spider="linkspider", **settings):
        return self.call("schedule.json", spider=spider, **QUICK | settings)["jobid"]

    def finish(self, job, site="none"):
        """Wait for the job to finish, and return a `Run` whose stdout and stderr are the job's log."""
        wait_until(lambda: job in [each["id"] for each in self.call("listjobs.json")["finished"]], 120)
        [log] = self.terminal.folder.glob(f"logs/linkspider/*/{job}.log")
        text = log.read_text("utf-8")
        assert "Traceback" not in text, text
        return Run(None, text, text, self.reports / site)


@contextmanager
def scrapyd(terminal, checkout, env):
    node = Node(terminal)
    (terminal.folder / "scrapyd.conf").write_text(_SETTINGS.format(port=node.port, password=PASSWORD))
    with (terminal.folder / "scrapyd.log").open("w") as log:
        env = env | {"LINKSPIDER_REPORTS": str(node.reports)}
        process = terminal.start(program=(sys.executable, "-m", "scrapyd"), env=env, stdout=log, stderr=log)
    try:
        wait_until(lambda: is_listening(node.port) or process.poll() is not None)
        _deploy(node, checkout)
        yield node
    finally:
        process.terminate()
        terminal.finish(process)


def _deploy(node, checkout):
    for name in ("linkspider", "tests/support"):
        shutil.copytree(PROJECT / name, checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "setup.py", "scrapy.cfg"):
        shutil.copy(PROJECT / name, checkout)
    with (checkout / "scrapy.cfg").open("a") as settings:
        settings.write(f"\n[deploy:test]\nurl = {node.name}/\nusername = operator\npassword = {PASSWORD}\n")
    deployed = subprocess.run(
        [sys.executable, "-m", "scrapyd_client.deploy", "test"],
        cwd=checkout,
        env=node.terminal.env,
        capture_output=True,
        text=True,
    )
    assert '"spiders": 2' in deployed.stdout, deployed.stdout + deployed.stderr
