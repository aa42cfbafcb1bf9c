"""Property-based tests that hold for any URL and any site."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from linkspider.config import Config
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import FetchResult, ReadMode
from linkspider.core.crawl.history_aware import HistoryLookup
from linkspider.core.crawl.site import SiteCrawl
from linkspider.core.extract.document import Document, Link, PackedLinks
from linkspider.report.formats.log_lines import LogLine, parse_line

awkward_text = st.text(st.sampled_from("\\;|nr\n\r@ \u2028") | st.characters(codec="utf-8"), min_size=1)


@given(awkward_text, st.sampled_from(["http", "https"]), st.lists(awkward_text), awkward_text | st.just(""))
def test_a_log_line_round_trips_and_stays_on_one_line(url, method, parents, last):
    line = LogLine(url, method, parents, last)

    assert not {"\n", "\r"} & set(str(line))
    assert parse_line(str(line)) == line


START = "http://site.test/"
URLS = [f"http://{host}.test/{name}" for host in ("site", "other") for name in ("", "a", "b", "c", "d.pdf")]
targets = st.sampled_from([*URLS, "mailto:a@site.test", "http://a b/"])
behaviours = st.one_of(
    st.tuples(st.just("page"), st.lists(targets, unique=True)),
    st.tuples(st.just("redirect"), targets),
    st.tuples(st.just("status"), st.sampled_from([404, 403, 429, 500])),
    st.tuples(st.just("error"), st.sampled_from(["timeout", "connection-reset"])),
)


def simulate_fetch(fetch, web):
    match web.get(fetch.url, ("status", 404)):
        case "page", links:
            document = Document("html", PackedLinks.from_links(map(Link, links)))
            return FetchResult(fetch.url, 200, document=None if fetch.read is ReadMode.NOTHING else document)
        case "redirect", target:
            return FetchResult(fetch.url, 302, {"location": target})
        case "status", status:
            return FetchResult(fetch.url, status)
        case _, error:
            return FetchResult(fetch.url, error=error)


@settings(max_examples=300)
@given(
    st.fixed_dictionaries(dict.fromkeys(URLS, behaviours)),
    st.lists(targets, min_size=3, unique=True),
    st.none() | st.integers(1, 8),
    st.randoms(use_true_random=False),
)
def test_every_url_found_ends_with_exactly_one_verdict(web, first_links, max_links, random):
    """The test supplies the clock and the responses, so it can simulate any site in any order."""
    web[START] = ("page", first_links)
    now, in_flight = 0, []
    crawl = SiteCrawl(
        CrawlPolicy(Config(url=START, max_links=max_links), True, 1, lambda: now),
        lambda: now,
        HistoryLookup(),
    )
    crawl.start()
    while crawl.has_work:
        in_flight += iter(crawl.next_request, None)
        if in_flight:
            pending = in_flight.pop(random.randrange(len(in_flight)))
            crawl.handle_response(pending, simulate_fetch(pending.request.fetch, web), 0)
        elif crawl.has_work:
            now = crawl.runner.next_wake()
            assert now is not None, "it waits for nothing"

    results = crawl.take_results()
    verdicts = Counter(url for url, _ in results.outcomes) + Counter(list(crawl.runner.queued))
    found = {START} | {link.url for page in results.pages if page.followed for link in page.document.links}
    assert set(verdicts.values()) == {1}
    assert found <= verdicts.keys()
    assert max_links or not crawl.runner.queued
    assert len({page.url for page in results.pages}) == len(results.pages)
