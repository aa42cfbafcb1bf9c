"""Reports of false positives, and a person's decision on them."""

import time

from linkspider.errors import LinkspiderError
from linkspider.history.health import State
from linkspider.history.pins import Pin, Reach
from linkspider.store.audit import note_change
from linkspider.store.database import Database
from linkspider.store.history import History
from linkspider.store.pins import release_pin, set_pin
from linkspider.store.reviews import Review, Standing, find_reviews, save_review


def file_report(database: Database, who: str, site: str, url: str, why: str) -> Review:
    """It holds the link on every page of the wiki."""
    known = History(database).recall(url)
    review = Review(site, url, who, time.time(), why, evidence=known.outcome.reason if known else "")
    with database.transaction():
        review = save_review(database, review)
        note_change(database, who, f"filed report {review.id}", url, why)
    return review


def accept(database: Database, number: int, who: str, pin: bool) -> Review:
    """The link was not dead: it starts afresh, or is pinned as alive."""
    with database.transaction():
        review = _decided(
            database, number, Standing.ACCEPTED, who, "pinned as alive" if pin else "history reset"
        )
        History(database).forget(review.url)
        if pin:
            why = f"report {number}, by {review.user}"
            set_pin(database, Pin(Reach.URL, review.url, State.PERMALIVE, who, time.time(), why))
        else:
            release_pin(database, review.url, State.PERMADEAD)
    return review


def decline(database: Database, number: int, who: str) -> Review:
    """The bot was right, and may make its change again."""
    with database.transaction():
        return _decided(database, number, Standing.DECLINED, who)


def _decided(database: Database, number: int, standing: Standing, who: str, detail: str = "") -> Review:
    found = find_reviews(database, id=number)
    if not found:
        raise LinkspiderError(f"there is no report {number} in {database.place}")
    note_change(database, who, f"{standing} report {number}", found[0].url, detail)
    return save_review(
        database, found[0]._replace(standing=standing, reviewed_by=who, reviewed_at=time.time())
    )
