"""Files, accepts and declines reviews: reports that the wiki bot took a working link for dead."""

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
    """File a review, which makes the bot leave the link alone on every page of the wiki."""
    entry = HistoryStore(database).get(url)
    review = Review(site, url, who, time.time(), why, evidence=entry.outcome.reason if entry else "")
    with database.transaction():
        review = save_review(database, review)
        record_change(database, who, f"filed report {review.id}", url, why)
    return review


def accept_review(database: Database, review_id: int, who: str, pin: bool) -> Review:
    """Accept that the link was not dead, and reset its history.

    With `pin`, also pin it as alive. Otherwise remove a pin that marks it as dead.
    """
    with database.transaction():
        review = _record_decision(
            database, review_id, ReviewStatus.ACCEPTED, who, "pinned as alive" if pin else "history reset"
        )
        HistoryStore(database).delete(review.url)
        if pin:
            why = f"report {review_id}, by {review.user}"
            save_pin(database, Pin(PinScope.URL, review.url, HealthState.PERMALIVE, who, time.time(), why))
        else:
            delete_pin(database, review.url, HealthState.PERMADEAD)
    return review


def decline_review(database: Database, review_id: int, who: str) -> Review:
    """Decline a review: the bot was right, and may make its change again."""
    with database.transaction():
        return _record_decision(database, review_id, ReviewStatus.DECLINED, who)


def _record_decision(
    database: Database, review_id: int, status: ReviewStatus, who: str, detail: str = ""
) -> Review:
    found = find_reviews(database, id=review_id)
    if not found:
        raise LinkspiderError(f"there is no report {review_id} in {database.location}")
    record_change(database, who, f"{status} report {review_id}", found[0].url, detail)
    return save_review(database, found[0]._replace(standing=status, reviewed_by=who, reviewed_at=time.time()))
