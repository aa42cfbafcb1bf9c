"""`linkspider.check` and `linkspider.check_async`, each in a program of its own."""

import json
import re
import signal
import sys
from textwrap import dedent
from threading import Event

import pytest

from support.files import links, write
from support.running import PROJECT, QUICK, chromium, wait_until
from support.web import hang

PRELUDE = f"import asyncio, json, linkspider\nQUICK = {QUICK | {'out': 'out'}!r}\n"


def start(terminal, code):
    return terminal.start("-c", PRELUDE + dedent(code), program=[sys.executable])


def run(terminal, code):
    """Return what the program printed as JSON, which must be all that it printed, and the report."""
    report = terminal.finish(start(terminal, code))
    assert (report.status, report.stderr) == (0, "")
    return json.loads(report.stdout), report


@pytest.mark.both_databases
def test_check_returns_the_links_prints_nothing_and_can_be_called_again(terminal, site):
    site.page(links=["/dead", "#lost", site.serve("/members", 403)])

    (first, second, attributes), report = run(
        terminal,
        f"""
        first, second = (linkspider.check({site.url()!r}, **QUICK) for _ in range(2))
        assert all(type(link) is linkspider.LinkItem for link in first.links)
        link = first.broken[1]
        fields = [link.url, link["reason"], link.parents, link.suggestion, first.complete, str(first.folder)]
        findings = [link.url for link in first.broken + first.unsure]
        print(json.dumps([findings, list(map(dict, second.links)), fields]))
        """,
    )

    assert first == [site.url("/#lost"), site.url("/dead"), site.url("/members")]
    assert second == [vars(record) for record in report.records]
    assert attributes == [site.url("/dead"), "http-404", [site.url()], None, True, "out"]


def test_check_async_runs_checks_side_by_side(terminal, site, elsewhere):
    site.page(links=["/dead"])
    elsewhere.page()
    site.holds["/"] = other_check_started = Event()
    elsewhere.serve("/robots.txt", lambda request: other_check_started.set() or 404)

    counts, _ = run(
        terminal,
        f"""
        async def main():
            urls = {[site.url(), elsewhere.url()]!r}
            checks = [linkspider.check_async(url, **QUICK | {{"out": ""}}) for url in urls]
            results = await asyncio.gather(*checks)
            inside_a_loop = linkspider.check(urls[0], **QUICK)
            print([len(result.broken) for result in (*results, inside_a_loop)])
        asyncio.run(main())
        """,
    )

    assert counts == [1, 0, 1]


def test_failures_are_raised_as_our_exceptions(terminal, site):
    (terminal.folder / "not-a-database").mkdir()

    errors, _ = run(
        terminal,
        f"""
        def error(**settings):
            try:
                linkspider.check({site.url()!r}, **QUICK | settings)
            except linkspider.LinkspiderError as error:
                return f"{{type(error).__name__}}: {{error}}"
        print(json.dumps([
            error(max_link=1),
            error(db="not-a-database"),
            error(scrapy_settings={{"ITEM_PIPELINES": {{"missing.Pipeline": 1}}}}),
            error(redis="redis://127.0.0.1:1/0"),
            error(scrapy_settings={{"ITEM_PIPELINES": ["not.a.Dict"]}}),
            error(scrapy_settings={{"ADDONS": {{"missing.Addon": 1}}}}),
            error(),
            error(),
        ]))
        """,
    )

    expected = [
        "SettingsError: .*the nearest is 'max_links'",
        "UnavailableError: db: cannot use",
        "SettingsError: .*No module named 'missing'",
        "SettingsError: redis: ",
        "SettingsError: Scrapy could not start: ",
        "SettingsError: ADDONS: .*No module named 'missing'",
        "CheckFailedError: cannot read the start page .*http-404",
        "CheckFailedError: cannot read the start page .*The last report stays",
    ]
    assert [bool(re.match(*pair)) for pair in zip(expected, errors, strict=True)] == [True] * 8, errors


@pytest.mark.parametrize("feed", [("feed.jsonl", "unknown"), ("a-file/feed.jsonl", "jsonl")])
def test_a_feed_that_is_not_written_is_an_error(terminal, site, feed):
    site.page()
    (terminal.folder / "a-file").touch()
    path, feed_format = feed

    error, report = run(
        terminal,
        f"""
        settings = {{"FEEDS": {{{path!r}: {{"format": {feed_format!r}}}}}}}
        working = {{"FEEDS": {{"ok.csv": {{"format": "csv"}}}}}}
        linkspider.check({site.url()!r}, scrapy_settings=working, **QUICK)
        try:
            linkspider.check({site.url()!r}, scrapy_settings=settings, **QUICK)
        except linkspider.LinkspiderError as error:
            print(json.dumps(str(error)))
        """,
    )

    assert error.startswith("FEEDS: a feed was not written") and report.summary["complete"]


def test_a_check_inside_another_spider_leaves_its_logging_alone(terminal, site):
    site.page(links=["/dead"])

    count, _ = run(
        terminal,
        f"""
        import scrapy.crawler
        class Host(scrapy.Spider):
            name = "host"
            async def start(self):
                print(len((await linkspider.check_async({site.url()!r}, **QUICK)).broken))
                self.logger.warning("after the check")
                yield {{}}
        settings = {{"LOG_FILE": "host.log", "LOG_LEVEL": "WARNING", "TELNETCONSOLE_ENABLED": False}}
        process = scrapy.crawler.AsyncCrawlerProcess(settings)
        process.crawl(Host)
        process.start()
        """,
    )

    log = (terminal.folder / "host.log").read_text()
    assert count == 1 and "after the check" in log and "INFO" not in log


def test_check_async_leaves_the_default_executor_free(terminal, site):
    site.page()
    site.holds["/"] = Event()  # set by the request below
    site.serve("/release", lambda request: site.holds["/"].set() or 200)

    complete, _ = run(
        terminal,
        f"""
        from concurrent.futures import ThreadPoolExecutor
        from urllib.request import urlopen
        async def main():
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
            release = asyncio.to_thread(urlopen, {site.url("/release")!r})
            result, _ = await asyncio.gather(linkspider.check_async({site.url()!r}, **QUICK), release)
            print(json.dumps(result.complete))
        asyncio.run(main())
        """,
    )

    assert complete


def test_a_folder_a_pipeline_and_a_program_with_a_twisted_reactor(terminal):
    write(terminal.folder / "docs.v2", {"index.html": links("gone.html")})

    (broken, seen), _ = run(
        terminal,
        """
        from pathlib import Path
        from twisted.internet import reactor
        seen = []
        class Collect:
            def process_item(self, item):
                seen.append(item.url)
                return item
        result = linkspider.check(Path("docs.v2"), scrapy_settings={"ITEM_PIPELINES": {Collect: 1}}, **QUICK)
        print(json.dumps([[link.lines for link in result.broken], seen]))
        """,
    )

    assert (broken, seen) == ([{"/index.html": [1]}], ["/gone.html", "/index.html"])


def test_rendering_works_twice_in_one_process(terminal, site):
    site.page(body="<script>document.write('<a href=/de' + 'ad>x</a>')</script>")

    broken, _ = run(
        terminal,
        f"""
        settings = QUICK | {{"render": "always", "browser": {chromium()!r}}}
        results = [linkspider.check({site.url()!r}, **settings) for _ in range(2)]
        print(json.dumps([link.url for result in results for link in result.broken]))
        """,
    )

    assert broken == [site.url("/dead")] * 2


@pytest.mark.parametrize("call", ["linkspider.check({})", "asyncio.run(linkspider.check_async({}))"])
def test_ctrl_c_or_cancelling_stops_the_crawl_and_saves_it(terminal, site, call):
    site.page(links=[site.serve("/slow", hang)])
    arguments = f"{site.url()!r}, **QUICK | {{'timeout': 100}}"
    process = start(terminal, f"try: {call.format(arguments)}\nexcept KeyboardInterrupt: print('stopped')")
    wait_until(lambda: "/slow" in site.paths())

    process.send_signal(signal.SIGINT)

    report = terminal.finish(process)
    assert (report.stdout, report.summary["ending"]) == ("stopped\n", "interrupted")


def test_importing_linkspider_loads_no_heavy_library(terminal):
    loaded, _ = run(terminal, "import sys; print(json.dumps(list(sys.modules)))")

    assert not {"scrapy", "twisted", "pydantic", "sqlalchemy", "aiohttp"} & set(loaded)


def test_the_docs_list_every_public_name():
    import linkspider

    manual = (PROJECT / "docs/python.md").read_text("utf-8")

    assert [name for name in linkspider.__all__ if f"`linkspider.{name}`" not in manual] == []
    assert all(getattr(linkspider, name) for name in linkspider.__all__)
