"""A client for one Scrapyd's JSON API."""

import json
from base64 import b64encode
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlencode, urlsplit

from linkspider.config import Config
from linkspider.config.server_urls import ServerUrl
from linkspider.core.text import truncate
from linkspider.errors import LinkspiderError
from linkspider.net.tls import tls_context

_GET_TIMEOUT = 5
_POST_TIMEOUT = 60  # it loads the egg before it takes its first job
_MAX_RESPONSE_BYTES = 20_000_000


class ScrapydJob(NamedTuple):
    id: str
    spider: str
    state: str  # pending, running or finished
    started: str  # by the node's clock
    ended: str


class ScrapydClient:
    def __init__(self, url: ServerUrl, config: Config) -> None:
        self.name = str(url)
        self._url, self._config = urlsplit(url.with_credentials), config

    def list_jobs(self) -> list[ScrapydJob]:
        """Those that run, those that wait, and the finished from the latest on."""
        listed = self._call_api("GET", "listjobs.json")
        listed["finished"] = sorted(listed.get("finished", ()), key=lambda job: job["end_time"], reverse=True)
        return [
            ScrapydJob(
                job["id"],
                job["spider"],
                state,
                *(job.get(each, "")[:16] for each in ("start_time", "end_time")),
            )
            for state in ("running", "pending", "finished")
            for job in listed.get(state, ())
        ]

    def schedule(self, spider: str, job: str, settings: dict[str, str]) -> None:
        self._call_api("POST", "schedule.json", spider=spider, jobid=job, **settings)

    def cancel(self, job: str) -> str | None:
        """Gives the state that it was in, unless it had ended."""
        state: str | None = self._call_api("POST", "cancel.json", job=job).get("prevstate")
        return state

    def fetch_log(self, job: ScrapydJob) -> str:
        names = ("logs", self._config.scrapyd_project, job.spider, f"{job.id}.log")
        status, body = self._request("GET", "/".join(quote(name, safe="") for name in names))
        if status != 200:
            raise LinkspiderError(
                f"{self.name} has no log of this job: it ended while starting, or jobs_to_keep is low"
            )
        return body.decode(errors="replace")

    def _call_api(self, method: str, endpoint: str, **fields: str) -> dict[str, Any]:
        form = urlencode({"project": self._config.scrapyd_project} | fields)
        status, body = self._request(
            method, *((f"{endpoint}?{form}",) if method == "GET" else (endpoint, form))
        )
        try:
            answer: dict[str, Any] = json.loads(body)
            is_ok = answer["status"] == "ok"
        except (ValueError, KeyError, TypeError):
            raise LinkspiderError(f"{self.name} answers {status}, and not as a Scrapyd does") from None
        if not is_ok:
            cause = str(answer.get("message")).strip().rpartition("\n")[2]
            hint = "; deploy it with scrapyd-deploy, or set scrapyd_project" * cause.startswith("project '")
            raise LinkspiderError(f"{self.name} says: {truncate(cause, 300)}{hint}")
        return answer

    def _request(self, method: str, path: str, form: str | None = None) -> tuple[int, bytes]:
        url, headers = self._url, {"Content-Type": "application/x-www-form-urlencoded"}
        if url.username:
            login = f"{unquote(url.username)}:{unquote(url.password or '')}"
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        try:
            with closing(self._connect(_POST_TIMEOUT if form else _GET_TIMEOUT)) as connection:
                connection.request(method, f"{url.path}/{path}", form, headers)
                response = connection.getresponse()
                body = response.read(_MAX_RESPONSE_BYTES)
        except (OSError, HTTPException, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise LinkspiderError(f"{self.name} cannot be reached: {cause}") from None
        if response.status == 401:
            raise LinkspiderError(
                f"{self.name} refuses the login; give it as user:password@ in the setting scrapyd"
            )
        return response.status, body

    def _connect(self, timeout: float) -> HTTPConnection:
        server = self._url.netloc.rpartition("@")[2]
        if self._url.scheme == "https":
            return HTTPSConnection(server, timeout=timeout, context=tls_context(self._config.ca_file))
        return HTTPConnection(server, timeout=timeout)
