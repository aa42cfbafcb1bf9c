"""A server that answers as the Wayback Machine's CDX, playback and Save Page Now APIs do."""

import json
import re
from hashlib import sha256
from urllib.parse import parse_qs

from support.web import Reply, html, redirect

GOOD = html("<h1>Lime trees</h1><p>The council agreed to plant them along the river.</p>", "Lime trees")


class OwnPage(Reply):
    """What the archive itself answers in a capture's place."""


def as_json(value):
    return Reply(body=json.dumps(value), type="application/json")


class Wayback:
    def __init__(self, server):
        self.server = server
        self.base = server.origin
        self.index_fault = None  # a reply that takes the place of the index's
        self.save_replies = {}  # by URL: the reply to the POST, then those to the polls
        self.saved = []
        self._captures = {}
        server.otherwise = self._answer

    def capture(self, url, timestamp, reply=GOOD, status=200):
        """Gives the snapshot's URL. `status` is what the index lists."""
        timestamp = str(timestamp) + "00000101000000"[len(str(timestamp)) :]
        self._captures.setdefault(url, {})[timestamp] = (status, reply)
        return f"{self.base}/web/{timestamp}/{url}"

    @property
    def asked(self):
        """The URLs that the index was asked for."""
        queries = (path.partition("?")[2] for path in self.server.paths() if path.startswith("/cdx/"))
        return [parse_qs(query)["url"][0] for query in queries]

    def _answer(self, request):
        path, _, query = request.path.partition("?")
        if path == "/cdx/search/cdx":
            if callable(self.index_fault):
                return self.index_fault(request)
            return self.index_fault or self._index(
                {key: values[0] for key, values in parse_qs(query).items()}
            )
        if played := re.fullmatch(r"/web/(\d{14})(id_)?/(.+)", request.path):
            return self._play(*played.groups())
        return self._save(request) if path.startswith("/save") else 404

    def _index(self, query):
        field, _, pattern = query.get("filter", "timestamp:.*").partition(":")
        rows = [
            {
                "timestamp": stamp,
                "original": query["url"],
                "statuscode": str(status),
                "digest": _digest(reply),
            }
            for stamp, (status, reply) in sorted(self._captures.get(query["url"], {}).items())
            if query.get("from", "") <= stamp <= query.get("to", "9")
        ]
        rows = [row for row in rows if re.fullmatch(pattern, row[field])]
        limit, names = int(query.get("limit", 150_000)), query["fl"].split(",")
        rows = rows[limit:] if limit < 0 else rows[:limit]
        return as_json([names, *([row[name] for name in names] for row in rows)] if rows else [])

    def _play(self, timestamp, as_captured, url):
        _, reply = self._captures.get(url, {}).get(timestamp, (None, 404))
        if isinstance(reply, str):
            return redirect(f"/web/{reply}id_/{url}")
        if type(reply) is not Reply:
            return reply
        body = reply.body if as_captured else f"<div>Wayback toolbar</div>{reply.body}"
        return Reply(
            reply.status,
            body,
            reply.headers | {"Memento-Datetime": "Wed, 04 Mar 2015 05:06:07 GMT"},
            reply.type,
        )

    def _save(self, request):
        if request.headers["Authorization"] != "LOW me:hunter7":
            return 401
        if request.command == "POST":
            self.saved.append(parse_qs(request.body.decode())["url"][0])
        replies = self.save_replies[self.saved[-1]]
        return as_json(replies.pop(0) if len(replies) > 1 else replies[0])


def _digest(reply):
    return sha256(repr(reply).encode()).hexdigest()
