"""Runs the wiki bot through a relay, at which a test can watch its calls and come between them."""

from http.client import HTTPConnection
from urllib.parse import parse_qsl

from support.mediawiki import BOT, BOT_PASSWORD
from support.running import flags_for, on_day
from support.wayback import Wayback


class Bot:
    def __init__(self, wiki, terminal, web):
        self.calls = []
        self.before_edit = self.after_edit = lambda call: None  # the first may give a reply of its own
        self.archive = Wayback(web.server("archive.test"))
        self.gone = web.server("lost.test")  # its links are pinned as dead
        self.process = None
        self._wiki, self._terminal = wiki, terminal
        relay = web.server("wiki.test")
        relay.otherwise = self._pass_on
        self.api = relay.url("/api.php")

    def dead_link(self, path):
        """Gives the link and its copy, which is of 4 March 2015."""
        return self.gone.url(path), self.archive.capture(self.gone.url(path), 20150304)

    def run(self, titles=None, day=0, password=BOT_PASSWORD, **settings):
        usual = {"titles": titles, "apply": True, "wiki_user": f"{BOT}@links", "edit_delay": 0}
        usual |= {"archive": self.archive.base, "pins": {"lost.test": "permadead"}}
        env = on_day(day) | {"LINKSPIDER_WIKI_PASSWORD": password}
        self.calls.clear()
        self.process = self._terminal.start("wiki", self.api, *flags_for(usual | settings), env=env)
        return self._terminal.finish(self.process)

    @property
    def edits(self):
        return [call for call in self.calls if call["action"] == "edit"]

    def _pass_on(self, request):
        call = dict(parse_qsl(request.body.decode() or request.path.partition("?")[2]))
        self.calls.append(call | {"agent": request.headers["User-Agent"]})
        if call["action"] == "edit" and (own_reply := self.before_edit(call)):
            return own_reply
        connection = HTTPConnection(self._wiki.origin.removeprefix("http://"))
        connection.request(request.command, request.path, request.body, dict(request.headers))
        with connection.getresponse() as response:
            body = response.read()
        if call["action"] == "edit":
            self.after_edit(call)
        request.send_response(response.status)
        for name, value in response.getheaders():
            request.send_header(name, value)
        request.end_headers()
        request.wfile.write(body)
        request.close_connection = True
        return None
