"""The store gives the same answers on SQLite and PostgreSQL, also for text that the latter takes badly."""

from pathlib import Path
from random import Random

import pytest

from linkspider.archives.lookup import Lookup, Result
from linkspider.config import Config
from linkspider.crawl.ending import Ending
from linkspider.history.health import DAY, State
from linkspider.history.pins import Pin, Reach
from linkspider.judge.outcome import Outcome
from linkspider.store import accounts, audit, edits, letters, pins, reports, reviews, runs, snapshots
from linkspider.store.findings import StoredFindings
from linkspider.store.history import History
from linkspider.store.journal import Journal
from linkspider.store.pruning import prune
from linkspider.store.search import Wanted, search_links
from linkspider.store.wikis import Cursor, WikiStore, known_wikis

pytestmark = pytest.mark.both_databases

NOW = 1_800_000_000.123456
CONFIG = Config(url="http://site.test/")
GONE = Outcome("http-404", 404, "GET")
NO_COPY = Lookup(Result.NONE, NOW, "archive")
LONG = "http://a.test/" + Random(1).randbytes(4000).hex()  # it cannot be compressed to fit an index
ODD = [LONG + "a", LONG + "b", "http://a.test/\0", "http://a.test/\x01", "http://a.test/'%s%_\\ü😀"]


@pytest.fixture
def database(terminal):
    with terminal.database() as opened:
        yield opened


def run_with(database, urls, now=NOW, ending=Ending.FINISHED):
    run_id = runs.begin_run(database, CONFIG, now)
    journal = Journal(database, run_id)
    journal.add_outcomes((url, GONE) for url in urls)
    journal.flush()
    if ending:
        runs.end_run(database, run_id, ending, "", [], 1, now)
    return run_id


def test_odd_urls_stay_apart_and_come_back_whole(database, terminal):
    run_id = run_with(database, ODD * 2)
    History(database).add_run(run_id, NOW, count_failures=True)
    for url in ODD:
        pins.set_pin(database, Pin(Reach.URL, url, State.PERMADEAD, at=NOW))
        snapshots.store_lookup(database, url, NO_COPY)

    with terminal.database() as other:
        assert StoredFindings(other, run_id).outcomes() == dict.fromkeys(ODD, GONE)
        assert History(other).states_in_run(run_id) == dict.fromkeys(ODD, State.DYING)
        assert [History(other).recall(url).outcome for url in ODD] == [GONE] * len(ODD)
        assert History(other).recall(LONG + "c") is None
        assert snapshots.load_lookups(other, ODD) == dict.fromkeys(ODD, NO_COPY)
        assert pins.release_pin(other, ODD[0]) and not pins.release_pin(other, ODD[0])
        assert {pin.target for pin in pins.listed_pins(other, CONFIG)} == set(ODD[1:])


def test_urls_are_searched_and_sorted_by_their_bytes(database):
    urls = sorted(f"http://a.test/{path}" for path in ("B", "a", "a-b", "a_b", "ab", "100%25", "Z/1", "~"))
    History(database).add_run(run_with(database, urls), NOW, count_failures=True)

    def found(words, after=""):
        return [url[14:] for url in search_links(database, Wanted(words), after, 50).urls]

    assert found("http://a.test/") == [url[14:] for url in urls]
    assert found("", after="http://a.test/Z/1") == ["a", "a-b", "a_b", "ab", "~"]
    assert (found("A_B"), found("%"), found("\\"), found("'")) == (["a_b"], ["100%25"], [], [])


def test_parents_are_found_in_their_block(database):
    alike = [f"{LONG[:700]}/{n}" for n in range(3000)]
    urls = sorted([*(f"http://a.test/{letter}{n}" for letter in "aB_" for n in range(900)), *ODD, *alike])

    reports.store_report(database, "site", 1, Path("out"), ((url, [f"{url}/parent"]) for url in urls))

    for url in (*urls[::97], *ODD):
        assert reports.parents_in(database, "site", url) == ("site", 1, [f"{url}/parent"])
    assert reports.parents_in(database, "site", "http://b.test/").total == 0


def test_a_run_in_progress_is_neither_resumed_nor_pruned_by_another(database, terminal):
    with terminal.database() as first:
        running = run_with(first, ["http://a.test/"], NOW - 3 * DAY, ending=None)

        assert runs.reopen_run(database, CONFIG) is None
        prune(database, CONFIG.site_name, running + 1, NOW)
        assert StoredFindings(database, running).outcomes()
        first.release_run(running)

    prune(database, CONFIG.site_name, running + 1, NOW)
    assert not StoredFindings(database, running).outcomes()
    assert runs.reopen_run(database, CONFIG) == running


def test_a_transaction_that_fails_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.transaction():
        run_with(database, ["http://a.test/"])
        audit.note_change(database, "chief", "pinned", str(1 / 0))

    assert runs.last_run(database, CONFIG.site_name) is None


def test_runs_keep_their_times_and_settings(database):
    first, second = run_with(database, []), run_with(database, [], NOW + 1, Ending.MAX_TIME)
    runs.note_broken(database, first, 3)

    last = runs.last_run(database, CONFIG.site_name)

    assert (last.id, last.started_at, last.settings) == (second, NOW + 1, CONFIG.without_secrets())
    assert runs.broken_in_earlier_runs(database, last, 5) == [(NOW, 3, True)]


def test_what_the_wiki_bot_keeps(database):
    wiki, run_id = WikiStore(database, "wiki"), run_with(database, [])
    edit = edits.Edit(
        "Æ" * 255, LONG, edits.Fate.EDITED, "sum", ["a\0b"], [["", "old", "new"]], "diff", 2**40
    )
    wiki.update(cursor=Cursor(run_id, "edit", 0, "Z"))
    wiki.update(is_on=False, options={"mode": "talk"})
    wiki.note_link(edit.title, LONG, entered=NOW)
    for _ in range(2):
        wiki.add_paywall("a.test")
        edits.store_edit(database, run_id, edit)
    filed = reviews.save_review(database, reviews.Review("wiki", LONG, "Editor", NOW, undo_revision=2**40))

    assert wiki.load()[:4] == ({"mode": "talk"}, False, (run_id, "edit", 0, "Z"), None)
    assert (wiki.paywalls(), known_wikis(database)) == ({"a.test"}, ["wiki"])
    assert wiki.about_link(edit.title, LONG)["entered"] == NOW
    assert edits.load_edits(database, run_id) == [edit]
    assert reviews.find_reviews(database, url=LONG) == [filed] and reviews.count_open_reviews(database) == 1


def test_a_new_password_ends_the_logins(database):
    chief = accounts.Account("chief", "hash", True)
    accounts.save_account(database, chief)
    accounts.begin_login(database, "token", "chief", NOW, 60)

    assert [accounts.logged_in(database, "token", NOW + n) for n in (59, 61)] == [chief, None]
    accounts.save_account(database, chief._replace(password_hash="other"))
    assert accounts.logged_in(database, "token", NOW) is None


def test_only_an_accepted_mail_counts_as_told(database, tmp_path):
    told, untold = (letters.Telling(f"{name}@site.test", LONG, LONG) for name in "ab")
    written = [letters.Letter("<a>", [told]), letters.Letter("<b>", [untold])]
    letters.replace_letters(database, "site", tmp_path, written, NOW)
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail/sent.txt").write_text("<a> 1800000000\n")

    letters.note_accepted(database, tmp_path)

    assert letters.load_told(database, "site") == {told: 1_800_000_000}
