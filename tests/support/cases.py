"""Test cases for verdicts. All the cases of a file are checked in one crawl."""

import pytest

ARTICLE = "<p>" + "The council met on Tuesday and agreed to plant lime trees along the river. " * 30 + "</p>"
MENU = "<nav>" + "".join(f"<span>Department number {name}</span> " for name in "abcdefghij" * 8) + "</nav>"


class Cases:
    """A case is a function that sets up a server and returns the link to it."""

    def __init__(self):
        self._cases = {}

    def __call__(self, verdict, reason, *variants):
        """Return a decorator that registers a case with this expected result, once for each variant."""

        def register(function):
            for variant in variants or [None]:
                name = function.__name__ if variant is None else f"{function.__name__}[{str(variant)[:40]}]"
                self._cases[name] = (function, () if variant is None else (variant,), (verdict, reason))
            return function

        return register

    def each(self):
        return pytest.mark.parametrize("name", list(self._cases))

    def run(self, web, terminal, onsite=False, **settings):
        """Crawl all cases, and return the actual and the expected (verdict, reason) of each."""
        servers = {name: web.server() for name in self._cases}
        links = {
            name: build(servers[name], web, *variant) for name, (build, variant, _) in self._cases.items()
        }
        site = web.server()
        site.page(links=links.values())
        if onsite:
            settings["domains"] = [server.name for server in servers.values()]
        report = terminal.check(site, **settings)
        assert report.summary["complete"], report.stderr
        # A link to an existing anchor has no record of its own.
        found = {
            name: report[link if link in report else link.partition("#")[0]] for name, link in links.items()
        }
        return {
            name: ((found[name].verdict, found[name].reason), case[2]) for name, case in self._cases.items()
        }
