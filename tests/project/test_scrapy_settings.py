"""Scrapy's standard settings, stats, log and commands in this project."""

import json
import shutil
from itertools import pairwise

import pytest

from linkspider.config import Config
from linkspider.config.scrapy_settings import EQUIVALENTS, UNSUPPORTED
from support.project import ScrapyProject
from support.running import PROJECT
from support.web import Reply, hang, redirect

STATS = """
class Stats(Component):
    def engine_stopped(self):
        json.dump(self.crawler.stats.get_stats(), open("stats.json", "w"), default=str)
"""


@pytest.fixture
def project(terminal):
    return ScrapyProject(terminal, STATS)


def crawl_with_stats(project, site, *words, **arguments):
    run = project.crawl(site, *words, settings={"EXTENSIONS": {"mine.Stats": 0}}, **arguments)
    return run, json.loads(project.text("stats.json"))


def serve_endless_chain(site):
    site.serve("/robots.txt", 404)
    site.otherwise = lambda request: Reply(body=f"<a href=/{len(site.seen)}>next</a>", delay=0.02)


@pytest.mark.parametrize(
    ("in_file", "words", "expected"),
    [
        ("", [], "project"),
        ("user_agent = 'file'", [], "file"),
        ("user_agent = 'file'", ["-s", "USER_AGENT=option"], "option"),
        ("", ["-s", "USER_AGENT=option", "-a", "user_agent=argument"], "argument"),
    ],
)
def test_user_agent_comes_from_the_most_specific_source(project, site, in_file, words, expected):
    site.page()
    (project.folder / "linkspider.toml").write_text(in_file)

    project.crawl(
        site, *words, settings={"USER_AGENT": "project", "DEFAULT_REQUEST_HEADERS": {"X-Team": "web"}}
    )

    assert {(seen.headers["User-Agent"], seen.headers["X-Team"]) for seen in site.seen} == {(expected, "web")}


def test_download_delay_paces_the_site_and_other_hosts(project, site, elsewhere):
    site.page(links=[server.page(f"/{n}") for server in (site, elsewhere) for n in range(3)])

    project.crawl(site, "-s", "DOWNLOAD_DELAY=0.2")

    for server in (site, elsewhere):
        assert min(later.at - earlier.at for earlier, later in pairwise(server.seen)) >= 0.19


def test_min_delay_holds_across_workers(workers, site):
    site.page(links=[site.page(f"/{n}") for n in range(8)])

    workers.check(site, count=2, min_delay=0.15)

    assert min(later.at - earlier.at for earlier, later in pairwise(site.seen)) >= 0.14


@pytest.mark.parametrize(
    ("setting", "ending"),
    [("PAGECOUNT=6", "max_links"), ("ITEMCOUNT=5", "max_links"), ("TIMEOUT=1", "max_time")],
)
def test_a_closespider_limit_ends_the_run_with_a_report_that_can_be_resumed(project, site, setting, ending):
    serve_endless_chain(site)

    run, stats = crawl_with_stats(project, site, "-s", f"CLOSESPIDER_{setting}", "-o", "feed.jsonl")

    assert (run.status, run.summary["ending"], run.summary["complete"]) == (0, ending, False)
    assert stats["finish_reason"] == f"closespider_{setting.partition('=')[0].lower()}"
    assert len(run.urls("ok")) == 5 or ending == "max_time"
    assert len(project.jsonl("feed.jsonl")) == len(run.records)
    assert project.crawl(site, resume="true", max_links=1).urls("ok") > run.urls("ok")


def test_the_no_item_limits_count_checked_links(project, site):
    limits = ["-s", "CLOSESPIDER_TIMEOUT_NO_ITEM=2", "-s", "CLOSESPIDER_PAGECOUNT_NO_ITEM=4"]
    site.page(links=[site.page(f"/{n}") for n in range(20)])
    assert project.crawl(site, *limits).summary["complete"]

    site.serve("/0", hang)
    _, stats = crawl_with_stats(project, site, *limits, timeout=100)

    assert stats["finish_reason"] == "closespider_timeout_no_item"


def test_closespider_errorcount_counts_errors_in_spider_middlewares(project, site):
    serve_endless_chain(site)
    project.add("""
        class Fails:
            async def process_spider_output(self, response, result):
                raise ValueError
                yield
    """)
    settings = {"SPIDER_MIDDLEWARES": {"mine.Fails": 1}, "CLOSESPIDER_ERRORCOUNT": 3}

    run = project.crawl(site, settings=settings, tracebacks=3)

    assert "CLOSESPIDER_ERRORCOUNT" in run.stdout and len(run.urls("ok")) == 2


def test_a_setting_without_effect_gives_a_warning_that_names_the_alternative(project, site):
    site.page()
    words = [
        "-s",
        "HTTPCACHE_ENABLED=1",
        "-s",
        "COOKIES_ENABLED=1",
        "-s",
        "SCHEDULER=scrapy.core.scheduler.Scheduler",
    ]

    run = project.crawl(site, *words, settings={"AUTOTHROTTLE_ENABLED": True})

    cache, throttle, scheduler = (line for line in run.stderr.splitlines() if line.startswith("Warning: "))
    assert "HTTPCACHE_ENABLED" in cache and "due_only" in cache
    assert "AUTOTHROTTLE_ENABLED" in throttle and "host_delay" in throttle
    assert "SCHEDULER" in scheduler and run.summary["complete"]


def test_a_bad_value_names_the_scrapy_setting(project, site):
    assert "DOWNLOAD_DELAY" in project.crawl(site, "-s", "DOWNLOAD_DELAY=soon").error


def test_the_docs_list_every_scrapy_setting_that_is_translated_or_refused():
    manual = (PROJECT / "docs/scrapy.md").read_text("utf-8")

    assert [name for name in EQUIVALENTS | UNSUPPORTED if f"`{name}`" not in manual] == []
    assert set(EQUIVALENTS.values()) <= Config.model_fields.keys()


def test_the_stats_count_the_links(project, site):
    site.page(links=["/dead", "#lost", "mailto:office@site.test"])

    run, stats = crawl_with_stats(project, site)

    assert {
        verdict: stats[f"linkspider/links/{verdict}"] for verdict in run.summary["counts"]
    } == run.summary["counts"]
    assert stats["linkspider/links"] == stats["item_scraped_count"] == 4
    assert (stats["linkspider/reasons/missing-anchor"], stats["linkspider/pages"]) == (1, 1)
    assert (stats["downloader/request_count"], stats["finish_reason"]) == (len(site.seen), "finished")
    assert "item_dropped_count" not in stats


def test_scrapys_log_options_apply(project, site):
    site.page(links=["/dead"])

    usual = project.crawl(site)
    verbose = project.crawl(site, "-L", "DEBUG", "--logfile", "crawl.log")
    silent = project.crawl(site, "--nolog")

    assert usual.stderr.splitlines()[-1] == f"Checking {site.url()}" and "scrapy" not in usual.stderr
    log = project.text("crawl.log")
    assert "Crawled (404)" in log and "INFO: Checking" in log and "INFO: 1 broken link" in log
    assert "1 broken link" in verbose.stdout and "1 broken link" in silent.stdout and not silent.stderr


def test_scrapy_fetch_and_shell_work(project, site):
    url = site.serve("/old", redirect(site.page("/new", title="Moved here")))

    fetched = project.run("fetch", "--nolog", url)
    shell = project.run("shell", "--nolog", url, "-c", "response.css('title::text').get()")

    assert (fetched.status, shell.status) == (0, 0)
    assert "<title>Moved here</title>" in fetched.stdout and shell.stdout.strip() == "Moved here"


def test_a_users_own_spider_and_pipeline_work_in_a_copy_of_the_project(terminal, site):
    package = terminal.folder / "linkspider"
    shutil.copytree(PROJECT / "linkspider", package)
    site.page(links=[site.serve("/old", redirect(site.page("/new", title="Second"))), "/dead"])
    (package / "spiders/titles.py").write_text(
        "import scrapy\n"
        "class Titles(scrapy.Spider):\n"
        f"    name, start_urls = 'titles', [{site.url()!r}]\n"
        "    def parse(self, response):\n"
        "        yield {'title': response.css('title::text').get()}\n"
        "        yield from response.follow_all(css='a')\n"
    )
    (package / "pipelines/mine.py").write_text(
        "class Count:\n"
        "    def process_item(self, item):\n"
        "        open('count', 'a').write('x')\n        return item\n"
    )
    with (package / "settings.py").open("a") as settings:
        settings.write("ITEM_PIPELINES = {'linkspider.pipelines.mine.Count': 300}\nUSER_AGENT = 'mine'\n")
        settings.write("FEEDS = {'feed.json': {'format': 'json', 'overwrite': True}}\n")

    def feed():
        return json.loads((terminal.folder / "feed.json").read_text())

    assert terminal.scrapy("list").stdout.split() == ["linkspider", "titles", "wikibot"]
    assert terminal.scrapy("crawl", "titles").status == 0
    assert feed() == [{"title": "A page"}, {"title": "Second"}]

    # With an option for Popen, the command starts afresh and so imports the copy.
    report = terminal.check(site, popen={"cwd": terminal.folder})
    terminal.run("recheck", "out", cwd=terminal.folder)

    assert len(feed()) == len(report.records) == len((terminal.folder / "count").read_text()) - 2
    assert site.seen[0].headers["User-Agent"] == site.seen[-3].headers["User-Agent"] == "mine"


def test_settings_from_an_addon_work_or_give_a_warning(project, site):
    site.page()
    project.add("""
        class Addon:
            def update_settings(self, settings):
                settings.set("USER_AGENT", "addon", "addon")
                settings.set("HTTPCACHE_ENABLED", True, "addon")
                settings.set("SCHEDULER", "scrapy.core.scheduler.Scheduler", "addon")
    """)

    run = project.crawl(site, settings={"ADDONS": {"mine.Addon": 1}})

    assert {request.headers["User-Agent"] for request in site.seen} == {"addon"}
    assert "HTTPCACHE_ENABLED has no effect" in run.stderr and "SCHEDULER has no effect" in run.stderr


def test_a_subclass_of_the_spider_can_have_its_own_argument(project, site):
    site.page(links=["/dead"])
    project.add("""
        from linkspider.spiders import site

        class Tagged(site.SiteSpider):
            name = "tagged"

            def __init__(self, job, tag=None):
                super().__init__(job)
                self.tag = tag
    """)

    run = project.crawl(
        site, "-O", "%(tag)s.jsonl", spider="tagged", settings={"SPIDER_MODULES": ["mine"]}, tag="a"
    )

    assert run.urls("broken") == {site.url("/dead")} and len(project.jsonl("a.jsonl")) == 2
