"""The store behaves the same on SQLite and PostgreSQL, even with long keys and NUL characters."""

from pathlib import Path
from random import Random

import pytest

from linkspider.archives.lookup import ArchiveLookup, LookupStatus
from linkspider.config import Config
from linkspider.core.checks.outcome import Outcome
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.history.health import DAY, HealthState
from linkspider.core.history.pins import Pin, PinScope
from linkspider.store import accounts, audit, notifications, pins, reports, reviews, runs, snapshots, wikis
from linkspider.store.history import HistoryStore
from linkspider.store.maintenance import prune_old_data
from linkspider.store.results import ResultReader
from linkspider.store.search import SearchQuery, search_links
from linkspider.store.wikis import WikiCursor, WikiStore, list_wikis
from linkspider.store.writer import BatchWriter

pytestmark = pytest.mark.both_databases

NOW = 1_800_000_000.123456
CONFIG = Config(url="http://site.test/")
GONE = Outcome("http-404", 404, "GET")
NO_COPY = ArchiveLookup(LookupStatus.NONE, NOW, "archive")
LONG = "http://a.test/" + Random(1).randbytes(4000).hex()  # it cannot be compressed to fit an index
UNUSUAL_URLS = [LONG + "a", LONG + "b", "http://a.test/\0", "http://a.test/\x01", "http://a.test/'%s%_\\ü😀"]


@pytest.fixture
def database(terminal):
    with terminal.database() as opened:
        yield opened


def store_run(database, urls, now=NOW, ending=FinishReason.FINISHED):
    run_id = runs.create_run(database, CONFIG, now)
    writer = BatchWriter(database, run_id)
    writer.add_outcomes((url, GONE) for url in urls)
    writer.flush()
    if ending:
        runs.finish_run(database, run_id, ending, "", [], 1, now)
    return run_id


def test_unusual_urls_stay_distinct_and_round_trip(database, terminal):
    run_id = store_run(database, UNUSUAL_URLS * 2)
    HistoryStore(database).record_run(run_id, NOW, count_failures=True)
    for url in UNUSUAL_URLS:
        pins.save_pin(database, Pin(PinScope.URL, url, HealthState.PERMADEAD, at=NOW))
        snapshots.save_lookup(database, url, NO_COPY)

    with terminal.database() as other:
        assert ResultReader(other, run_id).outcomes() == dict.fromkeys(UNUSUAL_URLS, GONE)
        assert HistoryStore(other).load_run_states(run_id) == dict.fromkeys(UNUSUAL_URLS, HealthState.DYING)
        assert [HistoryStore(other).get(url).outcome for url in UNUSUAL_URLS] == [GONE] * len(UNUSUAL_URLS)
        assert HistoryStore(other).get(LONG + "c") is None
        assert snapshots.load_lookups(other, UNUSUAL_URLS) == dict.fromkeys(UNUSUAL_URLS, NO_COPY)
        assert pins.delete_pin(other, UNUSUAL_URLS[0]) and not pins.delete_pin(other, UNUSUAL_URLS[0])
        assert {pin.target for pin in pins.list_pins(other, CONFIG)} == set(UNUSUAL_URLS[1:])


def test_urls_are_searched_and_sorted_by_their_bytes(database):
    urls = sorted(f"http://a.test/{path}" for path in ("B", "a", "a-b", "a_b", "ab", "100%25", "Z/1", "~"))
    HistoryStore(database).record_run(store_run(database, urls), NOW, count_failures=True)

    def found(words, after=""):
        return [url[14:] for url in search_links(database, SearchQuery(words), after, 50).urls]

    assert found("http://a.test/") == [url[14:] for url in urls]
    assert found("", after="http://a.test/Z/1") == ["a", "a-b", "a_b", "ab", "~"]
    assert (found("A_B"), found("%"), found("\\"), found("'")) == (["a_b"], ["100%25"], [], [])


def test_parents_are_loaded_from_a_report_stored_in_many_blocks(database):
    similar = [f"{LONG[:700]}/{n}" for n in range(3000)]
    urls = sorted(
        [*(f"http://a.test/{letter}{n}" for letter in "aB_" for n in range(900)), *UNUSUAL_URLS, *similar]
    )

    reports.save_report(database, "site", 1, Path("out"), ((url, [f"{url}/parent"]) for url in urls))

    for url in (*urls[::97], *UNUSUAL_URLS):
        assert reports.load_parents(database, "site", url) == ("site", 1, [f"{url}/parent"])
    assert reports.load_parents(database, "site", "http://b.test/").total == 0


def test_a_run_in_progress_is_neither_resumed_nor_pruned_by_another(database, terminal):
    with terminal.database() as first:
        running = store_run(first, ["http://a.test/"], NOW - 3 * DAY, ending=None)

        assert runs.reopen_run(database, CONFIG) is None
        prune_old_data(database, CONFIG.site_name, running + 1, NOW)
        assert ResultReader(database, running).outcomes()
        first.unlock_run(running)

    prune_old_data(database, CONFIG.site_name, running + 1, NOW)
    assert not ResultReader(database, running).outcomes()
    assert runs.reopen_run(database, CONFIG) == running


def test_a_failed_transaction_is_rolled_back(database):
    with pytest.raises(ZeroDivisionError), database.transaction():
        store_run(database, ["http://a.test/"])
        audit.record_change(database, "chief", "pinned", str(1 / 0))

    assert runs.find_last_run(database, CONFIG.site_name) is None


def test_runs_keep_their_times_and_settings(database):
    first, second = store_run(database, []), store_run(database, [], NOW + 1, FinishReason.MAX_TIME)
    runs.record_broken_count(database, first, 3)

    last = runs.find_last_run(database, CONFIG.site_name)

    assert (last.id, last.started_at, last.settings) == (second, NOW + 1, CONFIG.without_secrets())
    assert runs.load_trend(database, last, 5) == [(NOW, 3, True)]


def test_the_wiki_bots_state_round_trips(database):
    wiki, run_id = WikiStore(database, "wiki"), store_run(database, [])
    edit = wikis.Edit(
        "Æ" * 255, LONG, wikis.EditStatus.EDITED, "sum", ["a\0b"], [["", "old", "new"]], "diff", 2**40
    )
    wiki.update(cursor=WikiCursor(run_id, "edit", 0, "Z"))
    wiki.update(is_on=False, options={"mode": "talk"})
    wiki.record_link_times(edit.title, LONG, entered=NOW)
    for _ in range(2):
        wiki.add_paywall("a.test")
        wikis.save_edit(database, run_id, edit)
    filed = reviews.save_review(database, reviews.Review("wiki", LONG, "Editor", NOW, undo_revision=2**40))

    assert wiki.load()[:4] == ({"mode": "talk"}, False, (run_id, "edit", 0, "Z"), None)
    assert (wiki.paywalls(), list_wikis(database)) == ({"a.test"}, ["wiki"])
    assert wiki.load_link_times(edit.title, LONG)["entered"] == NOW
    assert wikis.load_edits(database, run_id) == [edit]
    assert reviews.find_reviews(database, url=LONG) == [filed] and reviews.count_open_reviews(database) == 1


def test_a_login_ends_on_expiry_or_a_new_password(database):
    admin = accounts.Account("chief", "hash", True)
    accounts.save_account(database, admin)
    accounts.create_login(database, "token", "chief", NOW, 60)

    assert [accounts.find_logged_in_account(database, "token", NOW + n) for n in (59, 61)] == [admin, None]
    accounts.save_account(database, admin._replace(password_hash="other"))
    assert accounts.find_logged_in_account(database, "token", NOW) is None


def test_only_an_accepted_mail_counts_as_notified(database, tmp_path):
    notified, not_notified = (notifications.Notification(f"{name}@site.test", LONG, LONG) for name in "ab")
    written = [notifications.PendingMail("<a>", [notified]), notifications.PendingMail("<b>", [not_notified])]
    notifications.replace_pending_mails(database, "site", tmp_path, written, NOW)
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail/sent.txt").write_text("<a> 1800000000\n")

    notifications.record_sent_mails(database, tmp_path)

    assert notifications.load_notified(database, "site") == {notified: 1_800_000_000}
