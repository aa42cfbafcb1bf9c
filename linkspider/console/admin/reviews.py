"""Reports of false positives, and a person's decision on them."""

import time

from linkspider.core.history.health import HealthState
from linkspider.core.history.pins import Pin, PinScope
from linkspider.errors import LinkspiderError
from linkspider.store.audit import record_change
from linkspider.store.database import Database
from linkspider.store.history import HistoryStore
from linkspider.store.pins import delete_pin, save_pin
from linkspider.store.reviews import Review, ReviewStatus, find_reviews, save_review


def file_review(database: Database, who: str, site: str, url: str, why: str) -> Review:
    """It holds the link on every page of the wiki."""
    known = HistoryStore(database).get(url)
    review = Review(site, url, who, time.time(), why, evidence=known.outcome.reason if known else "")
    with database.transaction():
        review = save_review(database, review)
        record_change(database, who, f"filed report {review.id}", url, why)
    return review


def accept_review(database: Database, number: int, who: str, pin: bool) -> Review:
    """The link was not dead: it starts afresh, or is pinned as alive."""
    with database.transaction():
        review = _record_decision(
            database, number, ReviewStatus.ACCEPTED, who, "pinned as alive" if pin else "history reset"
        )
        HistoryStore(database).delete(review.url)
        if pin:
            why = f"report {number}, by {review.user}"
            save_pin(database, Pin(PinScope.URL, review.url, HealthState.PERMALIVE, who, time.time(), why))
        else:
            delete_pin(database, review.url, HealthState.PERMADEAD)
    return review


def decline_review(database: Database, number: int, who: str) -> Review:
    """The bot was right, and may make its change again."""
    with database.transaction():
        return _record_decision(database, number, ReviewStatus.DECLINED, who)


def _record_decision(
    database: Database, number: int, standing: ReviewStatus, who: str, detail: str = ""
) -> Review:
    found = find_reviews(database, id=number)
    if not found:
        raise LinkspiderError(f"there is no report {number} in {database.location}")
    record_change(database, who, f"{standing} report {number}", found[0].url, detail)
    return save_review(
        database, found[0]._replace(standing=standing, reviewed_by=who, reviewed_at=time.time())
    )
